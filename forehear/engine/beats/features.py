"""What the next-chord network is told at each beat: of every triad that might come, and of the moment."""

import numpy as np

from forehear.jit import Floats, Ints, f32, fixed, inner_kernel, lean_kernel
from forehear.music.chords import CHORD_TONES
from forehear.nn.fastmath import exp2
from forehear.symbols import TYPES

TRIADS, NO_TRIAD = 24, -1  # a triad is its root, plus 12 if its third is minor
_MINOR = [3 in CHORD_TONES[kind].essential for kind in TYPES[:-1]]
TRIAD_OF = (*(root + 12 * minor for root in range(12) for minor in _MINOR), NO_TRIAD)  # by symbol
LAGS, DEPTH = 256, 32  # beats: how far back a like passage is looked for, and over how many they are compared

# Of each triad, in rows that count up from the root of the present one. `VOTES` are those of the lags, weighed in four
# ways. `BARS_AGO` says that it sounded 1, 2, 4 or 8 bars before the next beat.
EXPECTED, ROOT_OF_EXPECTED, VOTES, BARS_AGO, HEARD, SUCCESSOR, PREVIOUS, PRESENT, DECIDED, BEST_LAG = (
    *(0, 1, 2, 6),
    *range(10, 16),
)
TRIAD_FEATURES = BEST_LAG + 1
# Of the moment: the beats since the last change, one-hot; the changes of late; how well the best lags match; and from
# `GIVEN` on, what the caller fills in.
AGE, CHANGES, MATCHES, GIVEN = (TRIADS * TRIAD_FEATURES + np.cumsum([0, 10, 16, 5])).tolist()
FEATURES = GIVEN + 17


def row_of(triad: int, present: int) -> int:
    """The triad as it would be if the present one's root were C."""
    return triad // 12 * 12 + (triad - present) % 12


_row_of = inner_kernel(row_of)


@fixed
@lean_kernel
def describe(history: Ints, known: int, bar: int, decided: int, expected: Floats, spare: Floats, out: Floats) -> None:
    """Fill in the features before `GIVEN`.

    `history` has the triads of `known` beats, the present one first. `expected` is the predictor's chance of each.
    """
    present, short, long, reach = history[0], spare[0], spare[1], min(known, LAGS)
    for n in range(GIVEN):
        out[n] = 0
    for lag in range(LAGS + 1):
        short[lag] = long[lag] = 0
    for back in range(min(known, DEPTH)):
        near, far, earlier = f32(0.3) * exp2(f32(-0.5 * back)), f32(0.09) * exp2(f32(-0.125 * back)), history[back:]
        for lag in range(min(known - back, LAGS + 1)):
            same = f32(earlier[lag] == earlier[0])
            short[lag], long[lag] = short[lag] + near * same, long[lag] + far * same

    best, best_lag, previous, age = f32(0), 0, NO_TRIAD, reach
    for lag in range(1, reach):
        vote, whole = history[lag - 1], f32(lag % bar == 0)
        if history[lag] != present and previous == NO_TRIAD:
            previous, age = history[lag], lag
        if lag <= MATCHES - CHANGES:
            out[CHANGES + lag - 1] = history[lag] != vote
        if lag < 4:  # a chord that lasts matches itself at the shortest lags, which says nothing
            continue
        own, phrase = out[_row_of(vote, present) * TRIAD_FEATURES :], f32(lag % (4 * bar) == 0)
        own[VOTES] += exp2(f32(14) * (long[lag] - f32(1)) + whole + phrase)
        own[VOTES + 1] += exp2(f32(10) * (short[lag] - f32(1)) + f32(2) * whole)
        own[VOTES + 2] += exp2(f32(6) * (short[lag] + long[lag] - f32(2))) * phrase
        own[VOTES + 3] += exp2(f32(8) * (long[lag] - f32(1))) * f32(history[lag] == present) * whole
        own[HEARD] += f32(1)
        own[SUCCESSOR] += f32(history[lag] == present and vote != present)
        for n in range(4):
            if lag == bar << n:
                own[BARS_AGO + n] = f32(0.3) + long[lag]
        match = long[lag] + f32(0.3) * short[lag] + f32(0.03) * whole - f32(1e-4 * lag)
        if match > best:
            best, best_lag = match, lag
    for head in range(5):
        feature, total = SUCCESSOR if head == 4 else VOTES + head, f32(0.01)
        for row in range(TRIADS):
            total += out[row * TRIAD_FEATURES + feature]
        for row in range(TRIADS):
            out[row * TRIAD_FEATURES + feature] *= f32(2) / total
        out[MATCHES + head] = total / (f32(1) + total)
    for triad in range(TRIADS):
        own = out[_row_of(triad, present) * TRIAD_FEATURES :]
        own[EXPECTED], own[ROOT_OF_EXPECTED] = 2 * expected[triad], np.sqrt(expected[triad])
        own[PREVIOUS], own[PRESENT], own[DECIDED] = triad == previous, triad == present, triad == decided
        own[HEARD] = np.sqrt(own[HEARD] / reach)
        own[BEST_LAG] = best * (best_lag > 0 and triad == history[max(best_lag - 1, 0)])
    out[AGE + min(age, CHANGES - AGE) - 1] = 1
