"""The published systems on a stream: their memories are exact up to a budget, and then the oldest part goes."""

from collections.abc import Sequence
from copy import copy, deepcopy

import numpy as np

from forehear.config.preset import Preset
from forehear.engine.idyom import kernels
from forehear.engine.idyom.combine import LTM, STM
from forehear.engine.idyom.kernels import Design, Memories
from forehear.engine.ppm import automaton
from forehear.engine.ppm.automaton import EDGES, STATES
from forehear.engine.viewpoints.context import Rows
from forehear.jit import Floats, f32

Trained = tuple[Design, Memories]


class _Generations:
    """One target's memories, twice over, since an automaton cannot unlearn.

    Through the first half of each `budget` events the standby is put back to the trained state, a slice at a time.
    Through the second half it hears what the active memories hear. Then the two change places.
    """

    def __init__(self, preset: Preset, trained: Trained, budget: int) -> None:
        self.design, self._base = trained
        self.work = kernels.ViewpointBuffers.of(self.design)
        self._half, self._heard, self._lasting = budget // 2, 0, True
        self.active, self._standby = (self._copy(preset, 3 * self._half) for _ in range(2))

    def _copy(self, preset: Preset, room: int) -> Memories:
        empty = kernels.empty_memories(self.design, preset, room, 0)
        pools = empty.pools[STM], self._base.pools[LTM].with_room(room)
        return empty._replace(pools=pools, tallies=self._base.tallies.copy())

    def _hearing(self) -> tuple[Memories, ...]:
        return (self.active, self._standby) if self._heard >= self._half else (self.active,)

    def begin_piece(self) -> None:
        for memories in self._hearing():
            kernels.begin_piece(memories)

    def hear(self, rows: Rows, n: int, lasting: bool) -> None:
        for memories in self._hearing():
            if lasting != self._lasting:
                automaton.end(memories.pools[LTM])
            kernels.hear(self.design, memories, STM, True, rows, n, n + 1)
            kernels.hear(self.design, memories, LTM, lasting, rows, n, n + 1)
        if self._heard < self._half:
            self._restore_slice()
        self._heard, self._lasting = self._heard + 1, lasting
        if self._heard == 2 * self._half:
            self.active, self._standby, self._heard = self._standby, self.active, 0

    def _restore_slice(self) -> None:
        base, pool = self._base.pools[LTM], self._standby.pools[LTM]
        for source, target, used in (base.states, pool.states, STATES), (base.edges, pool.edges, EDGES):
            step = int(base.used[used]) // self._half + 1
            part = slice(self._heard * step, min((self._heard + 1) * step, int(base.used[used])))
            target[part] = source[part]
        if self._heard + 1 == self._half:
            pool.used[:], pool.cursors[:], self._standby.tallies[:] = base.used, base.cursors, self._base.tallies
            kernels.begin_piece(self._standby)


class _Fork(_Generations):
    """A copy of the active memories, which needs no standby because it is soon thrown away."""

    def __init__(self, source: _Generations, room: int) -> None:
        self.design, self.work, (short, long) = source.design, source.work, source.active.pools
        pools = short.with_room(room), long.with_room(0)
        self.active = Memories(pools, deepcopy(source.active.trace), source.active.tallies.copy())

    def hear(self, rows: Rows, n: int, lasting: bool) -> None:
        for side in STM, LTM:
            kernels.hear(self.design, self.active, side, side == STM, rows, n, n + 1)


class WeightedSystem:
    """Attributes that are predicted separately are multiplied together, and the product is normalised."""

    def __init__(self, preset: Preset, trained: Sequence[Trained], budget: int) -> None:
        self._targets = [_Generations(preset, target, budget) for target in trained]
        self._plus = preset.ppm.memories.endswith("+")

    def begin_piece(self) -> None:
        for target in self._targets:
            target.begin_piece()

    def expect(self, rows: Rows, n: int) -> Floats:
        parts = []
        for target in self._targets:
            kernels.expect(target.design, target.active, rows, n, target.work)
            parts.append(target.work.views.joint[:, target.design.grid.classes[0, : target.design.grid.sizes[0]]])
        logs = np.ascontiguousarray(sum(parts), f32)
        return logs if len(parts) == 1 else logs - np.log2(np.exp2(logs).sum(axis=1, keepdims=True))

    def hear(self, rows: Rows, n: int, lasting: bool) -> None:
        for target in self._targets:
            target.hear(rows, n, lasting and self._plus)

    def fork(self, room: int) -> "WeightedSystem":
        fork = copy(self)
        fork._targets = [_Fork(target, room) for target in self._targets]
        return fork

    def adopt(self, learned: Floats) -> None:
        """Such a style shares memories with itself alone, so nothing changes."""
