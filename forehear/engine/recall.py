"""The mixer's short-term memory: each recent moment of the piece votes for what followed it.

PPM trusts only an exact match of the last few symbols, and loses its place at the first changed chord. Here every lag
keeps running measures of how well the music has been matching itself at that distance, in pitch, in motion and in
rhythm. Learned tables turn these, and the distance in bars, into the strength of two votes: for the symbol as it was,
and for that symbol transposed to where the music is now.
"""

from typing import NamedTuple

import numpy as np

from forehear.config.preset import Kind
from forehear.engine.alphabets import heights
from forehear.engine.situation import Rows
from forehear.jit import Floats, Ints, Records, f32, i64, inner_kernel, lean_kernel
from forehear.nn.fastmath import exp2, log2
from forehear.symbols import NO_CHORD

WINDOW = 256
LITERAL, MOVED = range(2)
# The rows of the weights that each clue may choose among. The last group is for "nothing heard so far".
CLUES = (24, 64, 48, 72, 38, 12, 25, 8)
STARTS = tuple(int(start) for start in np.cumsum((0, *CLUES)))
NOVEL, WEIGHTS = STARTS[-1], STARTS[-1] + 16
NOVEL_SHARE = 0.05  # the probability of a symbol, given that it is not recalled
FEATURES = 12
LAG = np.dtype([(name, "f4") for name in ("run", "moved_run", "fast", "slow", "moved", "rhythm")], align=True)
_RUN_CLASS = np.array([0, 1, 2, 3, 4, 5, 6, 6, 7, 7, 7, 7, *[8] * 4, *[9] * 8, *[10] * 8, 11])
MOST_SHIFT = 24


class Space(NamedTuple):
    """How symbols relate. The last entry of each table is for a symbol that is unknown or out of range."""

    heights: Ints
    shifted: Ints  # [symbol, shift + MOST_SHIFT]
    families: Ints  # [2, symbol]: for chords the root and the type, for notes the pitch class and the register
    circular: bool

    @classmethod
    def of(cls, kind: Kind) -> "Space":
        height = heights(kind)
        size, symbols = len(height), np.arange(len(height))
        moved = symbols[:, None] + np.arange(-MOST_SHIFT, MOST_SHIFT + 1) * (12 if kind == "chords" else 1)
        moved = moved % NO_CHORD if kind == "chords" else np.where((moved >= 0) & (moved < size), moved, size)
        if kind == "chords":
            families = [symbols // 12, np.where(height < 0, 12, symbols % 12)]
        else:
            families = [symbols % 12, symbols // 3] if kind == "melody" else [symbols % 3, symbols // 3]
        shifted = np.where(height[:, None] < 0, symbols[:, None], moved)
        return cls(np.append(height, -1), shifted, np.array(families), kind == "chords")


def first_weights() -> Floats:
    weights = np.zeros((WEIGHTS, 2), f32)
    weights[: CLUES[0], LITERAL] = np.arange(CLUES[0]) // 2
    weights[STARTS[2] : STARTS[3], MOVED] = np.arange(CLUES[2]) // 6 - 3
    weights[NOVEL:, LITERAL] = 3
    return weights


class Work(NamedTuple):
    clues: Ints  # [lag, clue]: a row of the weights
    votes: Ints  # [lag, head]: a symbol
    strength: Floats  # [2 * lag + head]: sums to 1, with "novel" at lag 0
    sums: Floats  # [feature, symbol]

    @classmethod
    def of(cls, symbols: int) -> "Work":
        clues, votes = np.zeros((WINDOW + 1, len(CLUES)), np.uint16), np.zeros((WINDOW + 1, 2), np.uint16)
        return cls(clues, votes, np.zeros(2 * WINDOW + 2, f32), np.zeros((FEATURES, symbols + 1), f32))


@inner_kernel
def _shift(space: Space, now: Records, then: Records) -> int:
    """How far the music has been transposed between two moments."""
    if min(now.anchor, then.anchor) < 0:
        return 0
    shift = space.heights[now.anchor] - space.heights[then.anchor]
    if space.circular:
        return shift + 12 * (shift < -5) - 12 * (shift > 6)
    return min(max(shift, -MOST_SHIFT), MOST_SHIFT)


@inner_kernel
def _in_step(now: Records, then: Records) -> bool:
    return now.beat == then.beat if now.beat >= 0 else now.pace == then.pace


@inner_kernel
def _note_clues(lag: int, match: Records, now: Records, then: Records, shift: int, clues: Ints) -> None:
    step = i64(_in_step(now, then))
    bars = 37 if now.beat < 0 else i64(now.strength == then.strength)
    if now.beat >= 0 and step:
        bars = 2 + min(max(now.bar_count - then.bar_count, 0), 34)
    clues[0] = STARTS[0] + 2 * _RUN_CLASS[np.uint64(i64(match.run))] + step
    clues[1] = STARTS[1] + 8 * i64(f32(7.9) * match.fast) + i64(f32(7.9) * match.slow)
    clues[2] = STARTS[2] + 6 * i64(match.moved_run) + i64(f32(5.9) * match.moved)
    clues[3] = STARTS[3] + min(lag, 62 + (lag >> 5))
    clues[4] = STARTS[4] + bars
    clues[5] = STARTS[5] + 2 * i64(f32(5.9) * match.rhythm) + step
    clues[6] = STARTS[6] + 12 + min(max(shift, -12), 12)
    clues[7] = STARTS[7] + 2 * min(then.index, 3) + (now.stride == then.stride)


@inner_kernel
def _novelty(row: Records) -> int:
    return NOVEL + i64(2 * log2(f32(row.age + 1)))


@inner_kernel
def attend(space: Space, weights: Floats, lags: Records, rows: Rows, n: int, work: Work) -> int:
    """Find each lag's votes and their strength. Gives the greatest lag."""
    now, strength = rows.named[n], work.strength
    reach = min(now.index, WINDOW)
    strength[0], strength[1] = weights[_novelty(now), LITERAL], -100
    for lag in range(1, reach + 1):
        then, clues = rows.named[np.uint64(n - lag)], work.clues[lag]
        shift = _shift(space, now, then)
        _note_clues(lag, lags[lag], now, then, shift, clues)
        literal, moved = f32(0), f32(0 if shift else -100)
        for clue in range(len(CLUES)):
            literal += weights[clues[clue], LITERAL]
            moved += weights[clues[clue], MOVED]
        strength[2 * lag], strength[2 * lag + 1] = literal, moved
        work.votes[lag, LITERAL] = then.symbol
        work.votes[lag, MOVED] = space.shifted[np.uint32(then.symbol), np.uint64(shift + MOST_SHIFT)]
    total = f32(0)
    for k in range(2 * reach + 2):
        strength[k] = exp2(strength[k])
        total += strength[k]
    for k in range(2 * reach + 2):
        strength[k] /= total
    return reach


@lean_kernel
def follow(space: Space, lags: Records, rows: Rows, n: int) -> None:
    """Bring the measures of each lag up to date with the event of row `n`."""
    now = rows.named[n]
    for lag in range(1, min(now.index, WINDOW) + 1):
        then, match = rows.named[np.uint64(n - lag)], lags[lag]
        same = f32(now.symbol == then.symbol)
        echo = space.shifted[np.uint32(then.symbol), np.uint64(_shift(space, now, then) + MOST_SHIFT)]
        moved = f32(now.symbol == echo)
        match.run = min(match.run + f32(1), f32(len(_RUN_CLASS) - 1)) * same
        match.moved_run = min(match.moved_run + f32(1), f32(7)) * moved
        # The small constant keeps a long mismatch from decaying into denormal numbers, which are slow.
        match.fast += f32(0.3) * (same + f32(1e-6) - match.fast)
        match.slow += f32(0.07) * (same + f32(1e-6) - match.slow)
        match.moved += f32(0.2) * (moved + f32(1e-6) - match.moved)
        match.rhythm += f32(0.2) * (f32(_in_step(now, then)) + f32(1e-6) - match.rhythm)
    if now.index < WINDOW:
        match = lags[now.index + 1]
        match.run = match.moved_run = match.fast = match.slow = match.moved = match.rhythm = 0


VOTE, ECHO, HEARD, MOTION, PAIR, TRIPLE, RECENT, RUN, FAMILY_VOTE, FAMILY_HEARD, KIN_HEARD, SHARE = range(FEATURES)


@inner_kernel
def _tally(space: Space, lags: Records, reach: int, work: Work) -> None:
    sums = work.sums
    for feature in range(FEATURES):
        for symbol in range(sums.shape[1]):
            sums[feature, symbol] = 0
    for lag in range(reach, 0, -1):
        symbol, echo, run = work.votes[lag, LITERAL], work.votes[lag, MOVED], lags[lag].run
        sums[VOTE, symbol] += work.strength[2 * lag]
        sums[ECHO, echo] += work.strength[2 * lag + 1]
        sums[HEARD, symbol] += f32(1)
        sums[MOTION, echo] += f32(1)
        sums[PAIR, symbol] += f32(run >= 1)
        sums[TRIPLE, symbol] += f32(run >= 2)
        sums[RUN, symbol] = max(sums[RUN, symbol], run)
        sums[RECENT, symbol] = f32(WINDOW) / f32(lag)
    for symbol in range(space.families.shape[1]):
        sums[FAMILY_VOTE, space.families[0, symbol]] += sums[VOTE, symbol] + sums[ECHO, symbol]
        sums[FAMILY_HEARD, space.families[0, symbol]] += sums[HEARD, symbol]
        sums[KIN_HEARD, space.families[1, symbol]] += sums[HEARD, symbol]


@inner_kernel
def weigh(space: Space, lags: Records, reach: int, symbols: Ints, work: Work, out: Floats) -> None:
    """After `attend`: the evidence for each of `symbols`."""
    _tally(space, lags, reach, work)
    sums, novel = work.sums, work.strength[0] * f32(0.01) + f32(1e-5)
    for c in range(len(symbols)):
        symbol = np.uint64(symbols[c])
        for feature in range(FAMILY_VOTE):
            out[feature, c] = sums[feature, symbol]
        out[FAMILY_VOTE, c] = sums[FAMILY_VOTE, space.families[0, symbol]]
        out[FAMILY_HEARD, c] = sums[FAMILY_HEARD, space.families[0, symbol]]
        out[KIN_HEARD, c] = sums[KIN_HEARD, space.families[1, symbol]] * space.circular
        out[SHARE, c] = f32(3) * (sums[VOTE, symbol] + sums[ECHO, symbol])
    for feature in range(SHARE):
        voted = feature in (VOTE, ECHO, FAMILY_VOTE)
        floor, lift, scale = (novel, f32(1.5), f32(0.2)) if voted else (f32(0.5), f32(0.25), f32(0.25))
        for c in range(len(symbols)):
            out[feature, c] = lift + scale * log2(out[feature, c] + floor)


@lean_kernel
def practise(
    space: Space, weights: Floats, lags: Records, rows: Rows, first: int, last: int, rate: float, work: Work
) -> None:
    """Move the weights up the gradient of the likelihood of each of these rows, which make up whole pieces."""
    for n in range(first, last):
        reach, now = attend(space, weights, lags, rows, n, work), rows.named[n]
        right = novel = work.strength[0] * NOVEL_SHARE
        for k in range(2, 2 * reach + 2):
            right += work.strength[k] * (work.votes[k >> 1, k & 1] == now.symbol)
        weights[_novelty(now), LITERAL] += rate * (novel / right - work.strength[0])
        for k in range(2, 2 * reach + 2):
            step = rate * work.strength[k] * ((work.votes[k >> 1, k & 1] == now.symbol) / right - 1)
            if abs(step) > 1e-4 * rate:
                for clue in work.clues[k >> 1]:
                    weights[clue, k & 1] += step
        follow(space, lags, rows, n)
