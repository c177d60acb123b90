"""The shipped tagger: small convolutional networks over the pitch, loudness and rhythm around a syllable.

They are given no spectrum, which would tell them the words.
"""

import math
from collections.abc import Mapping

import numpy as np

from forehear.adapters.speech.frames import BREAK, EMPHASIS, FINAL, HZ, LEVEL, NUCLEUS, ONSET, SPEECH, STRESS, WORD_END
from forehear.adapters.speech.shape import Shape
from forehear.jit import Floats, kernel
from forehear.nn.network import Model, Network

ACCENT_TYPES = ("H*L", "L*H", "H*", "L*")
BOUNDARY_TYPES = ("L%", "H%", "L-", "H-")
VERDICTS = ("accent", "boundary", *ACCENT_TYPES, *BOUNDARY_TYPES)

STEPS, STRIDE, BEFORE = 62, 2, 66  # the view takes every second frame, from this many before the nucleus's middle
VERDICT_COLUMNS = (NUCLEUS, ONSET, WORD_END, STRESS, FINAL, BREAK)
RELATIVE_PITCH, RELATIVE_LEVEL, RELATIVE_EMPHASIS, VOICED, SPOKEN, INSIDE, FIRST_VERDICT = range(7)
CHANNELS = FIRST_VERDICT + len(VERDICT_COLUMNS)
FEATURE_LIMIT = 4.0  # spreads


def view(rows: Floats, pitch: Floats, this: Shape) -> Floats:
    """The rows around a syllable, relative to it. What has not been heard yet is 0."""
    out = np.zeros((STEPS, CHANNELS), np.float32)
    first = (this.nucleus_start + this.nucleus_end) // 2 - BEFORE
    _view(rows, pitch, first, (this.start, this.end), (this.pitch, this.level, this.emphasis), out)
    return out


@kernel
def _view(
    rows: Floats, pitch: Floats, first: int, span: tuple[int, int], own: tuple[float, float, float], out: Floats
) -> None:
    own_pitch, own_level, own_emphasis = own
    for step in range(STEPS):
        n = first + STRIDE * step
        if 0 <= n < len(rows):
            speech = rows[n, SPEECH]
            out[step, RELATIVE_PITCH] = 2 * math.tanh((pitch[n] - own_pitch) / 6) * speech
            out[step, RELATIVE_LEVEL] = 1 + min(max((rows[n, LEVEL] - own_level) / 15, -2.5), 1.0)
            out[step, RELATIVE_EMPHASIS] = (rows[n, EMPHASIS] - own_emphasis) / 15 * speech
            out[step, VOICED] = speech * (rows[n, HZ] > 0)
            out[step, SPOKEN] = speech
            out[step, INSIDE] = span[0] <= n < span[1]
            for place, column in enumerate(VERDICT_COLUMNS):
                out[step, FIRST_VERDICT + place] = 2 * rows[n, column]


class ProsodyNetwork:
    """The shipped network's verdicts on a syllable."""

    def __init__(self, model: Model) -> None:
        self._network, self._features = Network(model), model.facts["features"]
        self._mean, self._spread = model.arrays["mean"], model.arrays["spread"]

    def chances(self, seen: Floats, features: Mapping[str, float]) -> dict[str, float]:
        """A chance for each of the `VERDICTS`. Those of the types are given that there is an accent or a boundary."""
        values = (np.array([features[name] for name in self._features], np.float32) - self._mean) / self._spread
        inputs = np.concatenate((seen.ravel(), values.clip(-FEATURE_LIMIT, FEATURE_LIMIT)))
        odds = np.exp(self._network.run(inputs[None])[0], dtype=float).tolist()
        types = odds[2 : 2 + len(ACCENT_TYPES)], odds[2 + len(ACCENT_TYPES) :]
        chances = [each / (1 + each) for each in odds[:2]] + [each / sum(group) for group in types for each in group]
        return dict(zip(VERDICTS, chances, strict=True))
