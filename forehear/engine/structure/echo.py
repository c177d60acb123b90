"""Which earlier event the present one repeats: a local alignment of the piece with itself (Smith and Waterman 1981).

For each earlier event it keeps how well the passage that ends there matches the one that ends now, as it was and
transposed. A changed, missed or extra event costs a little, so a return survives a mishearing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from forehear.jit import Floats, Ints, f32, fixed, lean_kernel
from forehear.modes import ALPHABETS, Kind

KEPT = 2048  # events of the piece
KEEP = 0.9  # of a score, from one event to the next
CHANGED, SKIPPED = -0.6, -0.7  # against 1 for a match
IN_TIME = 0.3  # more for a match that also comes as long after the event before it
TRANSPOSED = 0.8  # what a transposed passage's score counts for
REPEATED = 0.3  # what a match counts for that only holds the last symbol
LITERAL, MOVED = range(2)


class Return(NamedTuple):
    """`seq` and `t` are the earlier event's. Unless `exact`, the passage returns but this event of it has changed."""

    seq: int
    t: float
    shift: int  # semitones up from it
    exact: bool


@fixed
@lean_kernel
def _align(shapes: Ints, heights: Ints, lengths: Floats, n: int, period: int, scores: Floats, shifts: Ints) -> int:
    """Move `scores[LITERAL or MOVED, event]` on to event `n`. Gives the flat place of the best."""
    best, place = f32(0), -1
    worth = f32(REPEATED if n and shapes[n] == shapes[n - 1] and heights[n] == heights[n - 1] else 1)
    for way in range(2):
        row, weight = scores[way], f32(TRANSPOSED if way == MOVED else 1)
        for then in range(n - 1, -1, -1):
            shift = heights[n] - heights[then]
            shift = (shift + 5) % period - 5 if period else shift
            alike = shapes[n] == shapes[then] and (shift != 0) == (way == MOVED)
            gain = worth * (f32(1) + f32(IN_TIME) * (abs(lengths[n] - lengths[then]) < f32(0.17)))
            score, kept = gain if alike else f32(0), shift
            for back in range(min(then, 2) + 1):  # an event was added; none was; one was left out
                before = then - back
                matches = alike and back > 0 and (way == LITERAL or shifts[before] == shift)
                step = gain if matches else f32(CHANGED * (back > 0))
                total = f32(KEEP) * row[before] + step + f32(SKIPPED * (back != 1))
                if total > score:
                    score, kept = total, shifts[before]
            row[then] = score
            if way == MOVED:
                shifts[then] = kept
            if weight * score > best + f32(1e-3):
                best, place = weight * score, way * KEPT + then
    return place


class Echo:
    """Follows one piece. A passage has returned once its score reaches `enough`, about that many matching events."""

    def __init__(self, kind: Kind, enough: float) -> None:
        alphabet = ALPHABETS[kind]
        self._heights, self._period, self._enough = alphabet.heights.tolist(), 12 * alphabet.circular, enough
        self._shapes = (np.arange(len(alphabet)) - max(self._period, 1) * np.maximum(alphabet.heights, 0)).tolist()
        # What transposition leaves, what it moves, `seq`, and a shift.
        self._events: list[Any] = list(np.zeros((4, KEPT), np.int64))
        self._times, self._lengths = np.zeros(KEPT), np.zeros(KEPT, np.float32)
        self._scores = np.zeros((2, KEPT), np.float32)
        self._count = 0

    def reset(self) -> None:
        self._count = 0

    def step(self, seq: int, t: float, symbol: int) -> Return | None:
        """Hear an event, and say what it repeats, if its passage has been heard before."""
        if self._count == KEPT:
            self._count = kept = 3 * KEPT // 4
            for array in [*self._events, self._times, self._lengths, self._scores]:
                array[..., :kept] = array[..., -kept:]
        n, (shapes, heights, seqs, shifts) = self._count, self._events
        shapes[n], heights[n], seqs[n], self._times[n] = self._shapes[symbol], self._heights[symbol], seq, t
        self._lengths[n] = math.log(t - self._times.item(n - 1) + 0.05) if n else 9
        self._scores[:, n] = 0
        self._count += 1
        place = _align(shapes, heights, self._lengths, n, self._period, self._scores, shifts)
        way, then = divmod(place, KEPT)
        if place < 0 or self._scores.item(way, then) * (TRANSPOSED if way == MOVED else 1) < self._enough:
            return None
        shift, heard = int(shifts[then]) * (way == MOVED), int(heights[n] - heights[then])
        exact = bool(shapes[n] == shapes[then]) and (
            (heard - shift) % self._period == 0 if self._period else heard == shift
        )
        return Return(int(seqs[then]), float(self._times[then]), shift, exact)

    def warm(self) -> None:
        _align(self._events[0], self._events[1], self._lengths, 0, 0, self._scores, self._events[3])
