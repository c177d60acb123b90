"""The default predictor: memories give features, and the mixer weighs them."""

from copy import copy
from typing import NamedTuple

import numpy as np

from forehear.engine.idyom.combine import BOTH
from forehear.engine.mixer import lag_memory, ngrams, piece_memory
from forehear.engine.mixer.features import FeatureBuffers, Features, Plan, gather
from forehear.engine.mixer.network import Activity, Network, forward
from forehear.engine.mixer.ngrams import Counts
from forehear.engine.mixer.piece_memory import PieceMemory
from forehear.engine.viewpoints.context import Rows
from forehear.jit import Floats, f32, fixed, lean_kernel
from forehear.nn.fastmath import log2, softmax

FLOOR = 2.0**-12  # the probability spread evenly over all symbols, which bounds the surprise
_gather, _follow, _count = fixed(gather), fixed(lag_memory.follow), fixed(ngrams.count)
_learn = fixed(piece_memory.learn)


class Mixer(NamedTuple):
    """All that is learned in training. Streams share it."""

    plan: Plan
    table: Counts
    attention: Floats
    network: Network


@fixed
@lean_kernel
def _decide(network: Network, inputs: Features, activity: Activity, spare: Floats) -> None:
    forward(network, inputs, activity)
    even = f32(FLOOR / len(spare))
    for side in range(BOTH + 1):
        logits = activity.logits[side]
        softmax(logits, spare)
        for c in range(len(spare)):
            logits[c] = log2(f32(1 - FLOOR) * spare[c] + even)


class MixedSystem:
    """One stream's memories. The long-term one learns in two generations of `budget` events, and drops the older."""

    def __init__(self, mixer: Mixer, budget: int) -> None:
        self._mixer, self._budget, plan = mixer, budget, mixer.plan
        room = budget * int((plan.bounds + 1).sum())
        self._generations = mixer.table, Counts.empty(room), Counts.empty(room)
        self._learned, self._piece = 0, 0
        self._lags = np.zeros(lag_memory.WINDOW + 1, lag_memory.LAG)
        self._piece_memory = PieceMemory.of(budget)
        self._work, self._inputs = FeatureBuffers.of(plan), Features.empty(plan, len(plan.symbols))
        self._activity, self._spare = Activity.of(self._inputs), np.zeros(len(plan.symbols), f32)

    def adopt(self, learned: Mixer) -> None:
        self._mixer, self._generations = learned, (learned.table, *self._generations[1:])

    def fork(self, room: int) -> "MixedSystem":
        fork, (first, second) = copy(self), self._piece_memory.pools
        pools, heard = (first.with_room(room), second.with_room(room)), self._piece_memory.heard.copy()
        fork._piece_memory = self._piece_memory._replace(pools=pools, heard=heard)
        fork._lags, fork._activity = self._lags.copy(), Activity.of(self._inputs)
        return fork

    def begin_piece(self) -> None:
        self._piece += 1

    def expect(self, rows: Rows, n: int) -> Floats:
        mixer = self._mixer
        _gather(
            mixer.plan,
            mixer.attention,
            self._generations,
            self._lags,
            self._piece_memory,
            rows,
            n,
            self._work,
            self._inputs,
        )
        _decide(mixer.network, self._inputs, self._activity, self._spare)
        return self._activity.logits

    def hear(self, rows: Rows, n: int, lasting: bool) -> None:
        plan = self._mixer.plan
        _follow(plan.space, self._lags, rows, n)
        _learn(plan.space, self._piece_memory, rows, n)
        if not lasting:
            return
        if self._learned == self._budget:
            frozen, older, newer = self._generations
            older.clear()
            self._generations, self._learned = (frozen, newer, older), 0
        newer = self._generations[ngrams.NEWER]
        _count(newer, plan.tables, plan.bounds, rows, n, n + 1, self._piece, 1, self._work.long.contexts)
        self._learned += 1

    def score(self, rows: Rows, first: int, last: int) -> Floats:
        """The surprise of each event of a whole piece."""
        self.begin_piece()
        candidates = np.searchsorted(self._mixer.plan.symbols, rows.named["symbol"][first:last]).tolist()
        bits = np.empty(last - first)
        for n, candidate in enumerate(candidates):
            bits[n] = -self.expect(rows, first + n)[BOTH, candidate]
            self.hear(rows, first + n, True)
        return bits
