"""The shipped tagger: small convolutional networks over the pitch, loudness and rhythm around a syllable.

They are given no spectrum, which would tell them the words.
"""

from collections.abc import Mapping

import numpy as np

from forehear.adapters.speech.view import RELEASED_PART
from forehear.jit import Floats
from forehear.nn.network import Model, Network
from forehear.symbols import TONELESS

ACCENT_TYPES = ("H*L", "L*H", "H*", "L*")
BOUNDARY_TYPES = ("L%", "H%", "L-", "H-", TONELESS)
EVENTS = ("accent", "boundary", "main")  # the last is that of being the main accent of a phrase
FEATURE_LIMIT = 4.0  # spreads


class ProsodyNetwork:
    """The shipped network's verdicts on a syllable."""

    events: tuple[str, ...] = EVENTS
    boundary_types: tuple[str, ...] = BOUNDARY_TYPES
    part: tuple[slice, ...] = ()  # of the view

    def __init__(self, model: Model) -> None:
        self._network, self.features = Network(model), model.facts["features"]
        self._mean, self._spread = model.arrays["mean"], model.arrays["spread"]
        self.verdicts = (*self.events, *ACCENT_TYPES, *self.boundary_types)

    def chances(self, seen: Floats, features: Mapping[str, float]) -> dict[str, float]:
        """A chance for each of the `verdicts`. Those of the types are given that there is an accent or a boundary."""
        values = (np.array([features[name] for name in self.features], np.float32) - self._mean) / self._spread
        values = np.minimum(np.maximum(values, -FEATURE_LIMIT), FEATURE_LIMIT)  # quicker than `clip`
        inputs = np.concatenate((seen[self.part].ravel(), values))
        odds, events = np.exp(self._network.step(inputs), dtype=float).tolist(), len(self.events)
        chances = [each / (1 + each) for each in odds[:events]]
        for group in odds[events : events + len(ACCENT_TYPES)], odds[events + len(ACCENT_TYPES) :]:
            total = sum(group)
            chances += [each / total for each in group]
        return dict(zip(self.verdicts, chances, strict=True))

    def boundary_type(self, chances: Mapping[str, float]) -> str:
        """Low or high where that is likelier than not, and then full or intermediate."""
        for height in "LH":
            if chances[f"{height}%"] + chances[f"{height}-"] > 0.5:
                return max(f"{height}%", f"{height}-", key=chances.__getitem__)
        return TONELESS


class ReleasedNetwork(ProsodyNetwork):
    """The network of release 0.1.0, on whose verdicts the taggers that were trained then depend."""

    events, boundary_types, part = EVENTS[:-1], BOUNDARY_TYPES[:-1], RELEASED_PART

    def boundary_type(self, chances: Mapping[str, float]) -> str:
        return max(self.boundary_types, key=chances.__getitem__)
