"""How far the playing repeats itself at each lag.

Lags lie on a logarithmic scale, so a half or a third of a beat, or a bar of them, is the same number of places away at
every tempo. That lets one small network judge all tempi.
"""

import numpy as np

from forehear.jit import Floats, Records, f32, i64, inner_kernel
from forehear.nn.fastmath import log2

PER_OCTAVE, LAGS, SHORTEST = 12, 96, 0.04  # seconds; the longest is ten
REMEMBERED = 64  # onsets
PACE = 1 / 40  # at which a mean follows, for each onset

# The ways in which two onsets may be alike. Each has a row of the table for its running mean.
ANY, ACCENT, BASS, CHANGE, NOTES, FIGURE = range(6)
LIKENESSES = FIGURE + 1
NOW = LIKENESSES  # the rows from here hold the latest onset's own values
INTERVAL = NOW + LIKENESSES  # and this row marks the time since the onset before
ROWS = INTERVAL + 1

# `strengths` are from 0 to 1, for the likenesses up to `CHANGE`. `classes` has a bit for each pitch class and drum.
ONSET = np.dtype(
    [("t", "f8"), ("interval", "f8"), ("strengths", "f8", CHANGE + 1)]
    + [(name, "i8") for name in ("classes", "low", "high", "fall", "rise")]
)


@inner_kernel
def _bits(word: int) -> int:
    count = 0
    while word:
        word, count = word & (word - 1), count + 1
    return count


@inner_kernel
def _mark(table: Floats, row: int, at: float, height: float) -> None:
    """A peak that is flat between the two nearest places, so that its height does not depend on the tempo."""
    for lag in range(max(int(at) - 1, 0), min(int(at) + 3, LAGS)):
        table[row, lag] = max(table[row, lag], height * min(1.5 - abs(lag - at), 1.0))


@inner_kernel
def compare(onsets: Records, count: int, weights: Floats, table: Floats) -> None:
    """Bring `table` up to date with the last of `count` onsets. `weights` is how much each mean has seen."""
    for row in range(NOW, ROWS):
        for lag in range(LAGS):
            table[row, lag] = 0
    new, at = onsets[(count - 1) % REMEMBERED], -2.0
    for back in range(2, min(count, REMEMBERED) + 1):
        old = onsets[(count - back) % REMEMBERED]
        at = PER_OCTAVE * log2(f32((new.t - old.t) / SHORTEST))
        if at > LAGS:
            break
        shared = _bits(new.classes & old.classes) / _bits(new.classes | old.classes)
        notes = 0.5 * shared + 0.25 * (new.low == old.low) + 0.25 * (new.high == old.high)
        figure = 0.5 * (abs(new.fall - old.fall) < 2) + 0.5 * (abs(new.rise - old.rise) < 2)
        rhythm = min(new.interval, old.interval) / max(new.interval, old.interval)
        for row in range(LIKENESSES):
            height = old.strengths[row] if row <= CHANGE else notes if row == NOTES else figure * rhythm * rhythm
            _mark(table, NOW + row, at, height)
        if back == 2:
            _mark(table, i64(INTERVAL), at, 1.0)
    for row in range(LIKENESSES):
        strength = new.strengths[row] if row <= CHANGE else 1.0
        for lag in range(min(int(at) + 2, LAGS)):
            weights[row, lag] += strength * (1 - PACE * weights[row, lag])
            table[row, lag] += strength / (weights[row, lag] + 1) * (table[NOW + row, lag] - table[row, lag] + 1e-9)
