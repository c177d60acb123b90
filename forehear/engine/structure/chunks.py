"""Where chunks start, and which of them have been heard before (Hedges 2017, 10.3.3 and 10.3.4)."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from forehear.config.structure import MechanismName
from forehear.engine.structure.echo import KEPT
from forehear.engine.viewpoints.primitives import PRIMITIVES
from forehear.symbols import NO_CHORD, Mode

FUNCTION = (PRIMITIVES["chords"]["FunctionType"].value(np.arange(NO_CHORD + 1)) % 5).tolist()
HELD = -1  # a chord that is repeated, or only recoloured, is no new step of a progression
HABIT = 1.5  # odds for each event that a chunk shares with an earlier one
MOST_SHARED = 8  # of those that count
RETURNED = 1000.0  # odds that a passage which is known to have returned is cut as it was before


def _harmonic_step(last: int | None, chord: int) -> int:
    """The interval between the roots, with the chord's function."""
    interval = 0 if last is None or NO_CHORD in (chord, last) else (chord // 12 - last // 12) % 12
    if last is not None and not interval and FUNCTION[chord] == FUNCTION[last]:
        return HELD
    return 12 * FUNCTION[chord] + interval


# What an event adds to a chunk's identity, given the event before it in the chunk, if any.
STEPS: dict[Mode, Callable[[int | None, int], int]] = {
    "chords": _harmonic_step,
    "melody": lambda last, pitch: 128 + (0 if last is None else pitch - last),
    "speech": lambda last, syllable: syllable,
}


class Mechanism:
    """Picks the peaks of a profile of boundary strengths (eqs. 10.12 to 10.17), in constant time and memory."""

    def __init__(self, name: MechanismName, threshold: float) -> None:
        self._name, self._threshold = name, threshold
        self.reset()

    def reset(self) -> None:
        """Forget the profile so far, as at a new piece."""
        self._count, self._previous = 0, 0.0
        self._weight = self._mean = self._squares = 0.0

    def peak(self, strength: float) -> bool:
        """Whether a chunk starts at the event with this strength. The first of a piece always starts one."""
        previous, self._previous = self._previous, strength
        self._count += 1
        if self._name == "absolute":
            peak = strength > self._threshold
        elif self._name == "delta":
            peak = strength - previous > self._threshold
        elif self._name == "ratio":
            peak = strength > self._threshold * previous
        else:
            deviation = math.sqrt(self._squares / self._weight) if self._weight else 0.0
            peak = strength > previous and strength - self._mean > self._threshold * deviation
            self._widen(strength)
        return peak or self._count == 1

    def _widen(self, strength: float) -> None:
        """Add a strength to the window's weighted mean and sum of squares (West 1979)."""
        weight = self._count if self._name == "triangular" else 1
        if self._name == "exponential":
            self._weight /= 2
            self._squares /= 2
        excess = strength - self._mean
        self._squares += excess**2 * weight * self._weight / (self._weight + weight)
        self._weight += weight
        self._mean += excess * weight / self._weight


class _Closed(NamedTuple):
    label: int
    first: int  # its `seq`
    length: int


class ChunkMemory:
    """Follows the open chunk, and knows it again in any key and at any tempo.

    In a passage that returns, a chunk takes the label of an earlier one if half the events of each are the same.
    Labels count up in the order first heard. A full memory forgets the stalest chunk, and no label is used twice.
    """

    def __init__(self, mode: Mode, size: int) -> None:
        self._between, self._size, self._issued = STEPS[mode], size, 0
        self._labels: OrderedDict[tuple[int, ...], int] = OrderedDict()
        self._cuts: OrderedDict[int, bool] = OrderedDict()  # whether a chunk was cut short of each path
        self._steps: list[int] = []
        self._events: OrderedDict[int | None, _Closed] = OrderedDict()  # the chunk of each `seq`
        self._open: list[tuple[int, int | None]] = []  # each `seq` of the open chunk, and the one that it repeats
        self._path = self._length = self._last = 0

    def cuts(self, symbol: int, strength: float, mechanism: Mechanism, echo: int | None = None) -> bool:
        """Whether to cut before `symbol`: the probability `strength`, leaning to what was done here last time."""
        path = hash((self._path, self._step(symbol)))
        cut, odds = self._cuts.get(path), HABIT ** min(self._length, MOST_SHARED)
        if echo in self._events:
            cut, odds = self._events[echo].first == echo, RETURNED
        if cut is not None:
            inclined = strength * (odds if cut else 1 / odds)
            strength = inclined / (inclined + 1 - strength)
        cut = mechanism.peak(strength)
        _keep(self._cuts, path, cut, 4 * self._size)
        return cut

    def extend(self, symbol: int, seq: int = 0, echo: int | None = None) -> None:
        """Add an event to the open chunk."""
        self._open.append((seq, echo))
        step = self._step(symbol)
        if step != HELD:
            self._steps.append(step)
        self._path, self._length, self._last = hash((self._path, step)), self._length + 1, symbol

    def close(self) -> int:
        """The label of the open chunk."""
        steps = tuple(self._steps)
        echoes = dict.fromkeys(echo for _, echo in self._open)
        earlier = [self._events[echo] for echo in echoes if echo in self._events]
        shared = Counter(earlier).most_common(1) if earlier else []
        if shared and 2 * shared[0][1] >= max(len(self._open), shared[0][0].length):
            label = shared[0][0].label
        else:
            label = self._labels.get(steps, self._issued)
            self._issued += label == self._issued
            _keep(self._labels, steps, label, self._size)
        closed = _Closed(label, self._open[0][0], len(self._open))
        for seq, _ in self._open:
            _keep(self._events, seq, closed, KEPT)
        self._open.clear()
        self._steps.clear()
        self._path = self._length = 0
        return label

    def _step(self, symbol: int) -> int:
        return self._between(self._last if self._length else None, symbol)


def _keep(recent: OrderedDict[Any, Any], key: Hashable, value: Any, size: int) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > size:
        recent.popitem(last=False)
