"""How surely a chord was heard, and what else it may have been."""

import math

import numpy as np

from forehear.jit import Floats, Ints, lean_kernel
from forehear.signals import Doubt

# Chosen on real playing that training kept back; see `scripts/measure/trust.py`.
TEMPERATURE = 1.15  # makes a confidence the share of such chords that are right
UNLIKELY = math.log(1e-3)  # against the chord that is told; anything less is left out
POWER = 0.7
CAUTION = 0.35  # the power of its confidence by which a surprise is lessened
LATE = 0.5  # what is taken off the surprise of a chord that had begun before it was noticed


@lean_kernel
def _rivals(scores: Floats, chord: int, last: int, symbols: Ints, weights: Floats) -> tuple[int, float, float]:
    """The likely chords other than `last`, weighed. Gives their number, the chance of `chord`, and that of a change."""
    count, total, others = 0, 0.0, 0.0
    for symbol in range(len(scores)):
        odds = scores[symbol] - scores[chord]
        if odds > UNLIKELY:
            chance = math.exp(odds / TEMPERATURE)
            total += chance
            if symbol != last:
                symbols[count], weights[count] = symbol, chance
                count, others = count + 1, others + chance
    for n in range(count):
        weights[n] /= others
    return count, 1 / total, others / total


def doubt_of(scores: Floats, chord: int, last: int | None, late: float) -> tuple[float, Doubt]:
    """The confidence in `chord`, and its doubt.

    `scores` are log probabilities, `last` is the chord before, and `late` the chance that `chord` had begun earlier.
    """
    symbols, weights = np.empty(len(scores), np.int64), np.empty(len(scores))
    count, confidence, changed = _rivals(scores, chord, -1 if last is None else last, symbols, weights)
    if chord == last:
        return confidence, Doubt((chord,), (1.0,), trust=0.0)
    trust = changed * confidence**CAUTION * (1 if last is None else 1 - LATE * late)
    return confidence, Doubt(tuple(symbols[:count].tolist()), tuple(weights[:count].tolist()), trust, POWER)
