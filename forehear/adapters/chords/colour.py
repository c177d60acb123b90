"""How unusual a chord's tensions and bass are, which its type does not say."""

import math
from collections.abc import Iterable

import numpy as np

from forehear.jit import Floats
from forehear.music.chords import CHORD_TONES
from forehear.symbols import NO_CHORD, TYPES

TENSIONS = [[step for step in range(12) if step not in CHORD_TONES[kind].essential] for kind in TYPES[:-1]]
ADAPTING = 0.1  # the share of the player's habits for a type that its latest chord replaces


class Colour:
    """For each type, a chance of each tension and a distribution of the bass.

    Each is the mean of the shipped figure and the player's recent habit, so a pianist's usual ninths become ordinary
    and no habit can add more than one bit to any term.
    """

    def __init__(self, tensions: Floats, basses: Floats) -> None:
        self._shipped = np.stack([tensions, basses], axis=1)
        self.forget()

    def forget(self) -> None:
        """Drop the player's habits, as at a new piece."""
        self._usual, self._habits = self._shipped.tolist(), self._shipped.tolist()

    def step(self, symbol: int, pitches: Iterable[int], bass: int) -> float:
        """The surprise in bits. The chord is learned after it is scored."""
        if symbol == NO_CHORD:
            return 0.0
        root, kind = divmod(symbol, 12)
        (tensions, basses), (own_tensions, own_basses) = self._usual[kind], self._habits[kind]
        intervals, low = {(pitch - root) % 12 for pitch in pitches}, (bass - root) % 12
        chance = (basses[low] + own_basses[low]) / 2
        for interval in TENSIONS[kind]:
            present = (tensions[interval] + own_tensions[interval]) / 2
            chance *= present if interval in intervals else 1 - present
            own_tensions[interval] += ADAPTING * ((interval in intervals) - own_tensions[interval])
        own_basses[:] = [each + ADAPTING * ((n == low) - each) for n, each in enumerate(own_basses)]
        return -math.log2(chance)
