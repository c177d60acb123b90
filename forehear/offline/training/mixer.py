"""Training a mixer. It learns from predictions for pieces that have been taken out of the long-term memory."""

from collections.abc import Callable, Sequence
from itertools import count as counter

import numpy as np

from forehear.config.settings import PredictorSettings
from forehear.engine.idyom.combine import BOTH
from forehear.engine.mixer import lag_memory, ngrams, piece_memory
from forehear.engine.mixer.features import FeatureBuffers, Features, Plan, gather
from forehear.engine.mixer.network import Network
from forehear.engine.mixer.ngrams import Counts
from forehear.engine.mixer.piece_memory import PieceMemory
from forehear.engine.mixer.sgd import UNIT, Examples, descend, mean_surprise
from forehear.engine.mixer.system import Mixer
from forehear.engine.viewpoints.context import Rows
from forehear.jit import Floats, Ints, Records, f32, i64, lean_kernel
from forehear.nn.fastmath import exp2, log2

Span = tuple[int, int]  # rows
Versions = Sequence[Span]  # of one piece: with and without its metre, say

CANDIDATES = 24
MOST_EXAMPLES = 250_000
MOST_PRACTICE = 60_000
HELD_OUT = 12_000  # examples
GROUP = 3  # pieces taken out together, so that the live memory sometimes holds others


@lean_kernel
def _sample(
    inputs: Features, true: int, guide: Floats, luck: Floats, spare: Floats, examples: Examples, n: int
) -> None:
    """Keep the true candidate, and others by priority sampling with the untrained mixer's odds."""
    odds, priority, kept = spare[0], spare[1], examples.lifts.shape[1]
    for c in range(len(odds)):
        odds[c] = 0
    for feature in range(len(guide)):
        for c in range(len(odds) if guide[feature] else 0):
            odds[c] += guide[feature] * inputs.features[feature, c]
    for c in range(len(odds)):
        odds[c] = exp2(f32(0.8) * odds[c])
        priority[c] = odds[c] / luck[c]
    chosen = true
    for slot in range(kept):
        for feature in range(len(guide)):
            examples.features[n, feature, slot] = inputs.features[feature, chosen] / UNIT
        for cue in range(len(inputs.cues)):
            examples.cues[n, cue, slot] = inputs.cues[cue, chosen]
        examples.lifts[n, slot], priority[chosen] = odds[chosen], 0
        for c in range(len(odds)):
            if priority[c] > priority[chosen]:
                chosen = c
    for slot in range(kept):
        examples.lifts[n, slot] = max(log2(priority[chosen] / examples.lifts[n, slot]), 0) * (slot > 0)
    for k in range(len(inputs.context)):
        examples.context[n, k] = inputs.context[k]


class Fit:
    """Counts the pieces, fits the short-term memory's weights, and gathers examples for a network.

    Counts from fewer than `fewest` pieces are pruned. `frozen_share` of the pieces are heard with learning off.
    `drills` are made-up pieces: the network learns from all but their first third, and they are not counted.
    `advance` is told of progress, in amounts that add up to 1.
    """

    def __init__(
        self,
        plan: Plan,
        rows: Rows,
        pieces: Sequence[Versions],
        drills: Sequence[Span] = (),
        fewest: int = 1,
        frozen_share: float = 0.0,
        advance: Callable[[float], None] = lambda amount: None,
    ) -> None:
        self.plan, self.rows, self.random = plan, rows, np.random.default_rng(0)
        self.table, self.live = Counts.empty(1 << 16, fewest), Counts.empty(1 << 12)
        self.work, self.inputs = FeatureBuffers.of(plan), Features.empty(plan, len(plan.symbols))
        self.lags, self.attention = np.zeros(lag_memory.WINDOW + 1, lag_memory.LAG), lag_memory.first_weights()
        self.piece_memory = PieceMemory.of(PredictorSettings().budget)
        self.guide = Network.untrained(plan).direct[BOTH]
        self.stamps, self.entries_an_event = counter(1), int((plan.bounds + 1).sum())
        self.lengths = np.array([piece[0][1] - piece[0][0] for piece in pieces] + [0])
        owners = np.full(len(rows.named), -1)
        for first, last in drills:
            owners[first + (last - first) // 3 : last] = len(pieces)
        for number, piece in enumerate(pieces):
            self.count(piece, 1)
            for first, last in piece:
                owners[first:last] = number
            advance(0.1 / len(pieces))
        self.fit_attention([span for piece in pieces for span in piece])
        chosen = self.random.permutation(np.flatnonzero(owners >= 0))[:MOST_EXAMPLES]
        self.owners, self.wanted = owners[chosen], np.full(len(rows.named), -1)  # by example, and by row
        self.wanted[chosen] = np.arange(len(chosen))
        self.like = Features.empty(plan, min(CANDIDATES, len(plan.symbols)))
        self.examples = Examples.empty(len(chosen), self.like)
        shuffled, size = self.random.permutation(len(pieces)), GROUP if len(pieces) >= 20 * GROUP else 1
        for start in range(0, len(pieces), size):
            group = [pieces[n] for n in shuffled[start : start + size]]
            self.leave_out(group, frozen_share)
            advance(0.9 * len(group) / len(pieces))
        for drill in drills:
            self.live.clear()
            self.observe(drill, self.random.random() >= frozen_share)

    def mixer(self, network: Network) -> Mixer:
        """All that was learned, with this network and the counts pruned."""
        return Mixer(self.plan, Counts.of(*self.table.pruned()), self.attention, network)

    def network_from(self, examples: Ints) -> Network:
        """A network trained on the examples with these numbers."""
        network, events = Network.untrained(self.plan), int(self.lengths[np.unique(self.owners[examples])].sum())
        descend(network, self.examples, examples, events, self.like)
        return network

    def tested_network(self) -> tuple[Network, float]:
        """A network, and its mean surprise at pieces that neither it nor the memories learned from."""
        everything, real = np.arange(len(self.owners)), self.lengths[self.owners] > 0
        pieces = self.random.permutation(np.unique(self.owners[real]))
        sizes = np.cumsum(np.bincount(self.owners)[pieces])
        held = np.isin(self.owners, pieces[: 1 + np.searchsorted(sizes, min(len(everything) // 4, HELD_OUT))])
        network = Network.untrained(self.plan) if held[real].all() else self.network_from(everything[~held])
        bits = mean_surprise(network, self.examples, everything[held], self.like)
        return self.network_from(everything) if held.mean() > 0.1 else network, bits  # a small corpus has none to spare

    def leave_out(self, group: Sequence[Versions], frozen_share: float) -> None:
        """Gather examples from some pieces while they are out of the counts, then put them back."""
        for piece in group:
            self.count(piece, -1)
        for version in range(max(map(len, group))):
            self.live.clear()
            for piece in group:
                if version < len(piece):
                    self.observe(piece[version], self.random.random() >= frozen_share)
        for piece in group:
            self.count(piece, 1)

    def count(self, piece: Versions, sign: int) -> None:
        """Add a piece to the long-term memory or, with a `sign` of -1, take it out."""
        plan, stamp = self.plan, next(self.stamps)
        for first, last in piece:
            self.table = self.table.with_room((last - first) * self.entries_an_event)
            ngrams.count(
                self.table, plan.tables, plan.bounds, self.rows, first, last, stamp, sign, self.work.long.contexts
            )

    def fit_attention(self, spans: Sequence[Span]) -> None:
        """Train the lag memory's weights on pieces drawn at random."""
        total, done = min(3 * sum(last - first for first, last in spans), MOST_PRACTICE), 0
        while done < total:
            first, last = spans[int(self.random.integers(len(spans)))]
            last, rate = min(last, first + total // 20 + 1), 0.05 * (1 - done / total)
            lag_memory.fit_attention(
                self.plan.space, self.attention, self.lags, self.rows, first, last, rate, self.work.short
            )
            done += last - first

    def observe(self, span: Span, lasting: bool) -> None:
        """Hear a piece as a stream would, keeping an example of each event that has a place in `wanted`."""
        self.live = self.live.with_room((span[1] - span[0]) * self.entries_an_event)
        generations, spare = (self.table, Counts.empty(0), self.live), np.zeros((2, len(self.plan.symbols)), f32)
        luck = 1 - self.random.random((64, len(self.plan.symbols)), f32)
        stamp = next(self.stamps) if lasting else 0
        _observe(
            self.plan,
            self.attention,
            generations,
            self.lags,
            self.piece_memory,
            self.rows,
            *span,
            stamp,
            self.work,
            self.inputs,
            self.guide,
            luck,
            spare,
            self.wanted,
            self.examples,
        )


@lean_kernel
def _observe(
    plan: Plan,
    attention: Floats,
    generations: ngrams.Generations,
    lags: Records,
    of_piece: PieceMemory,
    rows: Rows,
    first: int,
    last: int,
    piece: int,
    work: FeatureBuffers,
    inputs: Features,
    guide: Floats,
    luck: Floats,
    spare: Floats,
    wanted: Ints,
    examples: Examples,
) -> None:
    for n in range(first, last):
        if wanted[n] >= 0:
            gather(plan, attention, generations, lags, of_piece, rows, n, work, inputs)
            true = 0
            while plan.symbols[true] != rows.named[n].symbol:
                true += 1
            _sample(inputs, true, guide, luck[n % len(luck)], spare, examples, wanted[n])
        lag_memory.follow(plan.space, lags, rows, n)
        piece_memory.learn(plan.space, of_piece, rows, n)
        if piece:
            ngrams.count(
                generations[ngrams.NEWER], plan.tables, plan.bounds, rows, n, n + 1, piece, i64(1), work.long.contexts
            )


def fit_mixer(plan: Plan, rows: Rows, pieces: Sequence[Versions]) -> Mixer:
    """For evaluation: nothing is pruned, and the long-term memory always learns."""
    fit = Fit(plan, rows, pieces)
    return fit.mixer(fit.network_from(np.arange(len(fit.owners))))
