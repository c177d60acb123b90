"""The mixer's PPM* of the piece, on its symbols and on their intervals. It reaches further back than the lags."""

from typing import NamedTuple

import numpy as np

from forehear.engine.mixer.lag_memory import Space
from forehear.engine.ppm import automaton
from forehear.engine.ppm.automaton import UNBOUNDED, Automaton
from forehear.engine.ppm.link_cut import NONE
from forehear.engine.ppm.smoothing import SEEN, UNSEEN, Blend, Rule, blend
from forehear.engine.viewpoints.context import Rows
from forehear.jit import Floats, Ints, Records, f32, i64, inner_kernel, lean_kernel
from forehear.nn.fastmath import log2
from forehear.symbols import NO_CHORD

SYMBOLS, INTERVALS = range(2)
# For each of those: the log probability; the length of the longest match, for what followed it; and that again
# where no lag has as long a match, so that the lags' votes are not to be trusted.
PROBABILITY, MATCH, FAR_MATCH = range(3)
FEATURES = 2 * 3
LONGEST_MATCH = 31  # longer ones are no surer
VALUES = 256  # of an interval: a pitch's is counted from the middle
ESCAPE = Rule.of("C", None, update_exclusion=True, interpolated=True, exclusion=True)


class PieceMemory(NamedTuple):
    """Two automata that are cleared in turn, since neither can unlearn. The older one predicts."""

    pools: tuple[Automaton, Automaton]
    heard: Ints  # one number: the events of this piece
    half: int  # events from one clearing to the next
    rule: Rule
    work: Blend

    @classmethod
    def of(cls, budget: int) -> "PieceMemory":
        """It holds the whole piece up to `budget` events, and after that at least the last half as many."""
        pools = Automaton.empty(2, budget), Automaton.empty(2, budget)
        return cls(pools, np.zeros(1, np.int64), budget // 2, ESCAPE, Blend.of(VALUES, UNSEEN))


@inner_kernel
def _value(space: Space, memory: int, anchor: int, symbol: int) -> int:
    """A symbol as it is, or as it lies from the last root or pitch."""
    if memory == SYMBOLS or space.heights[symbol] < 0:
        return symbol
    height = space.heights[anchor if anchor >= 0 else symbol]
    return (symbol - 12 * height) % NO_CHORD if space.circular else symbol - height + VALUES // 2


@lean_kernel
def learn(space: Space, piece: PieceMemory, rows: Rows, n: int) -> None:
    """Add the event of row `n`, which may begin a new piece."""
    row = rows.named[n]
    if row.index == 0:
        piece.heard[0] = 0
    turn, within = divmod(piece.heard[0], piece.half)
    for generation in range(min(turn + 1, 2)):
        pool = piece.pools[generation]
        if within == 0 and turn % 2 == generation:
            automaton.clear(pool)
        for memory in range(2):
            automaton.learn(pool, memory, _value(space, memory, i64(row.anchor), i64(row.symbol)), i64(UNBOUNDED))
    piece.heard[0] += 1


@inner_kernel
def weigh(space: Space, piece: PieceMemory, row: Records, longest_run: float, symbols: Ints, out: Floats) -> None:
    """The `FEATURES` of each of `symbols` as the event of this row. `longest_run` is the best of the lags."""
    for feature in range(FEATURES):
        for c in range(len(symbols)):
            out[feature, c] = 0
    if row.index == 0:
        return
    pool, work = piece.pools[max((piece.heard[0] - 1) // piece.half - 1, 0) % 2], piece.work
    for memory in range(2):
        for value in range(VALUES):
            work.status[value], work.score[value] = UNSEEN, 0.0
        unseen, _ = blend(pool, memory, len(symbols), piece.rule, work)
        match = pool.states[pool.states[pool.cursors[memory].tip].link]
        sureness = f32(0.25) * log2(f32(1 + min(match.length, LONGEST_MATCH)))
        far = sureness * (min(match.length, LONGEST_MATCH) > longest_run + 2 * memory)
        then = pool.edges[match.edge].value if match.edge != NONE else -1
        own = out[3 * memory :]
        for c in range(len(symbols)):
            value = _value(space, memory, i64(row.anchor), i64(symbols[c]))
            own[PROBABILITY, c] = work.score[value] if work.status[value] == SEEN else unseen
            if value == then:
                own[MATCH, c], own[FAR_MATCH, c] = sureness, far
        for c in range(len(symbols)):
            own[PROBABILITY, c] = f32(1) + f32(0.15) * log2(own[PROBABILITY, c] + f32(1e-5))
