"""What is usual for the voice that is speaking."""

import math
from typing import NamedTuple

import numpy as np

from forehear.jit import Floats, kernel


class Traits(NamedTuple):
    """The measures of a syllable that are judged against the speaker's others."""

    pitch: float  # semitones from 100 Hz
    level: float  # dB
    emphasis: float  # dB
    length: float  # natural logarithms of seconds
    nucleus: float
    rhyme: float


class Norms(NamedTuple):
    """A speaker's mean and standard deviation of each trait."""

    mean: Traits
    spread: Traits


# Read speech, with how many syllables each figure counts for. Pitch and level may lie anywhere.
USUAL = np.array(Traits(7.0, -25.0, -12.0, -1.7, -2.6, -2.1))
USUAL_WEIGHT = np.array(Traits(1e-9, 1e-9, 1e-9, 8.0, 8.0, 8.0))
USUAL_SPREAD, SPREAD_WEIGHT = np.array(Traits(3.0, 5.0, 6.0, 0.45, 0.45, 0.5)), 10.0
MEMORY = 30  # syllables
# A phrase this far from the ones before is probably someone else's.
OTHER_VOICE = np.array(Traits(6.5, 12.0, *[math.inf] * 4))


class Speaker:
    """Running means and spreads. The present phrase is kept apart from the earlier ones, which count for less the
    less it resembles them, so a new voice is followed within a syllable or two."""

    def __init__(self, calibration: Norms | None = None) -> None:
        self._calibration = calibration
        # For the earlier phrases, this one and both pooled: each trait's weight, sum and sum of squares.
        self._earlier, self._phrase, self._pooled = np.zeros((3, 3, len(USUAL)))
        self.norms = calibration or Norms(Traits(*USUAL.tolist()), Traits(*USUAL_SPREAD.tolist()))

    def hear(self, traits: Traits, new_phrase: bool) -> None:
        """A trait may be NaN, as the pitch of a whisper is."""
        if self._calibration:
            return
        if new_phrase:
            self._earlier[:], self._phrase[:] = self._pooled, 0
        _add(np.array(traits), self._earlier, self._phrase, self._pooled)
        mean, spread = _estimate(self._pooled).tolist()
        self.norms = Norms(Traits(*mean), Traits(*spread))


@kernel
def _add(values: Floats, earlier: Floats, phrase: Floats, pooled: Floats) -> None:
    distance = 0.0
    for n, value in enumerate(values):
        for power in range(3):
            earlier[power, n] *= 1 - 1 / MEMORY
            phrase[power, n] = phrase[power, n] * (1 - 1 / MEMORY) + (0.0 if math.isnan(value) else value**power)
        if earlier[0, n] and phrase[0, n]:
            distance += ((earlier[1, n] / earlier[0, n] - phrase[1, n] / phrase[0, n]) / OTHER_VOICE[n]) ** 2
    trust = math.exp(-(distance**2))
    for power in range(3):
        for n in range(len(values)):
            pooled[power, n] = phrase[power, n] + trust * earlier[power, n]


@kernel
def _estimate(pooled: Floats) -> Floats:
    """Means and spreads, drawn towards the usual ones while there are few syllables."""
    out = np.empty((2, len(USUAL)))
    for n in range(len(USUAL)):
        weight, total, squares = pooled[0, n], pooled[1, n], pooled[2, n]
        mean = (total + USUAL[n] * USUAL_WEIGHT[n]) / (weight + USUAL_WEIGHT[n])
        scatter = squares - 2 * mean * total + weight * mean**2 + SPREAD_WEIGHT * USUAL_SPREAD[n] ** 2
        out[0, n], out[1, n] = mean, math.sqrt(scatter / (weight + SPREAD_WEIGHT))
    return out
