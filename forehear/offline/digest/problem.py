"""What a digest may be, and what it is worth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from forehear.jit import Bools, Floats, Ints
from forehear.offline.digest.text import Text

TINY = 1e-9  # seconds of rounding


@dataclass(frozen=True)
class Problem:
    """Choose units that last `seconds` at most. Chosen neighbours join into a passage, with the rest between them.

    A passage lasts `shortest` or more. A choice is worth the values of the concepts that it covers, each counted once,
    and of its cuts. Slot 2u is unit u, and slot 2u + 1 is the join from it to the next.
    """

    t: Floats  # by unit
    end: Floats
    joins: Bools  # by unit: whether a passage may go on into the next
    holds: sparse.csr_array  # how often each slot holds each concept
    values: Floats  # by concept
    cut_values: Floats  # before each unit, and after the last
    seconds: float
    shortest: float

    @cached_property
    def lengths(self) -> Floats:
        """Seconds in each slot."""
        return np.diff(np.column_stack([self.t, self.end]).ravel())

    @cached_property
    def cutting(self) -> sparse.csr_array:
        """Turns slots into the number of passage edges before each unit, and after the last."""
        units = np.arange(len(self.t))
        rows = np.concatenate([units, units + 1, units[1:]])
        slots = np.concatenate([2 * units, 2 * units, 2 * units[1:] - 1])
        return sparse.csr_array((np.where(slots % 2, -2.0, 1.0), (rows, slots)))

    @cached_property
    def reach(self) -> Ints:
        """The last unit of the briefest passage that starts at each unit, or -1 where none fits."""
        units = np.arange(len(self.t))
        last = np.maximum(np.searchsorted(self.end, self.t + self.shortest), units)
        stops = np.flatnonzero(~self.joins)
        unbroken = last <= stops[np.searchsorted(stops, units)]
        fits = self.end[np.minimum(last, units[-1])] - self.t <= self.seconds + TINY
        return np.where(unbroken & fits, last, -1)

    def slots(self, chosen: Bools) -> Floats:
        """1 for each slot that a choice of units fills, and 0 for the rest."""
        slots = np.repeat(chosen, 2)[:-1].astype(float)
        slots[1::2] *= chosen[1:] & self.joins[:-1]
        return slots

    def covered(self, chosen: Bools) -> Bools:
        """Which concepts the chosen units hold."""
        return self.slots(chosen) @ self.holds > 0

    def cuts(self, chosen: Bools) -> Floats:
        """How many passages start or end before each unit, and after the last."""
        return self.cutting @ self.slots(chosen)

    def score(self, chosen: Bools) -> float:
        """What a choice is worth."""
        return float(self.values @ self.covered(chosen) + self.cut_values @ self.cuts(chosen))

    def length(self, chosen: Bools) -> float:
        """How many seconds a choice lasts."""
        return float(self.lengths @ self.slots(chosen))

    def passages(self, chosen: Bools) -> list[tuple[int, int]]:
        """The first and last unit of each."""
        edges = np.flatnonzero(np.diff(self.slots(chosen), prepend=0, append=0)).reshape(-1, 2)
        return [(first // 2, after // 2) for first, after in edges.tolist()]


def lay_out(
    text: Text, edges: Ints, concept: Ints, values: Floats, cut_values: Floats, seconds: float, shortest: float
) -> Problem:
    """`concept` is that of each token with the next, or -1. `edges` are from `Text.units`."""
    last = edges[1:] - 1
    slot = 2 * np.repeat(np.arange(len(last)), np.diff(edges))
    slot[last] += 1
    some = concept >= 0
    holds = sparse.csr_array((np.ones(some.sum()), (slot[some], concept[some])), (2 * len(last) - 1, len(values)))
    return Problem(text.t[edges[:-1]], text.end[last], ~text.breaks[last], holds, values, cut_values, seconds, shortest)
