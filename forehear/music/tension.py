"""How tense a chord is in a key: the mean of its dissonance and of its distance from the key.

These are the two parts of surface and hierarchical tension in Lerdahl and Krumhansl (2007), each in a simpler measure.
"""

from functools import lru_cache
from itertools import combinations
from statistics import fmean

from forehear.music.chords import Harmony

# Of the interval classes from the semitone to the tritone (Huron 1994).
CONSONANCE = (-1.428, -0.582, 0.594, 0.386, 1.240, -0.453)
TRIAD = fmean(CONSONANCE[2:5])
HARSH = -0.2  # about that of a dominant seventh with a flat fifth
# How well each degree fits a major key and a minor one (Krumhansl and Kessler 1982).
FIT = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)


def _share(value: float, calm: float, tense: float) -> float:
    return min(max(0.0, (value - calm) / (tense - calm)), 1.0)


@lru_cache(maxsize=4096)
def tension(harmony: Harmony, key: tuple[int, bool]) -> float:
    """From 0, for the tonic triad, to 1.

    >>> [round(tension(Harmony(7, frozenset(tones), 7), (0, False)), 2) for tones in ({0, 4, 7}, {0, 1, 4, 7, 10})]
    [0.24, 0.61]
    """
    degrees = {(harmony.root + tone - key[0]) % 12 for tone in harmony.tones} | {(harmony.bass - key[0]) % 12}
    dyads = [CONSONANCE[min(high - low, 12 - high + low) - 1] for low, high in combinations(sorted(degrees), 2)]
    fit = FIT[key[1]]
    dissonance = _share(fmean(dyads or [TRIAD]), TRIAD, HARSH)
    distance = _share(fmean(fit[degree] for degree in degrees), fmean(sorted(fit)[-3:]), min(fit))
    return (dissonance + distance) / 2
