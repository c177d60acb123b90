"""The network that judges each beat, trained on what the tracker makes of fresh performances.

Its features depend on its own earlier verdicts, so each round collects examples while the round before judges.
"""

import numpy as np
import torch
from torch.nn import functional

from forehear.adapters.beat import judge
from forehear.adapters.beat.features import FIRST
from forehear.adapters.beat.tracker import BeatTracker
from forehear.config.playing import MetreSettings
from forehear.nn.network import Model
from forehear.stage import through
from scripts.data.pulse import mixture
from scripts.data.pulse.piece import START, Piece
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

ROUNDS, PIECES, STEPS = 2, 1200, 2500
FREE = 0.05  # a further share of pieces in free time, from which it learns when there is no beat to be sure of
GOES_ON = 0.15  # of a beat; one is sure only if another comes this near to where its tempo says
WITHIN = 0.07  # seconds from a true beat


def design() -> Graph:
    """Untrained, it waits for nothing and foretells by the filter's tempo."""
    graph = Graph(judge.FEATURES)
    hidden = graph.dense("judge2", [graph.dense("judge1", [graph.input], 64)], 64)
    graph.outputs = [graph.dense("judgement", [hidden], len(judge.Verdict._fields), relu=False)]
    graph.parts["judgement"].weight.data.zero_()
    graph.parts["judgement"].bias.data[:] = torch.tensor([0.0, -3.0, 0.0])
    return graph


def joined(network: tuple[dict, dict], graph: Graph) -> tuple[dict, dict]:
    """The arrays and facts of the model file."""
    arrays, facts = graph.exported()
    return network[0] | arrays, network[1] | {"judge": facts}


class Watched(judge.Judge):
    """Keeps what the network is asked, with the right answers."""

    def __init__(self, model: Model, piece: Piece, rows: list) -> None:
        super().__init__(model, transcribed=piece.late)
        self._piece, self._rows, self._end = piece, rows, piece.notes[:, START].max()

    def judge(self, t, expected, onset, onsets, reading, chances):
        verdict = super().judge(t, expected, onset, onsets, reading, chances)
        if t < self._end:
            ahead, timed = self._piece.beats - t, not self._piece.free
            nearest, following = ahead[abs(ahead).argmin()], ahead[abs(ahead - reading.period).argmin()]
            goes_on = abs(following - reading.period) <= max(GOES_ON * reading.period, WITHIN)
            answers = timed and goes_on and abs(nearest) <= WITHIN, timed and WITHIN < nearest < 0.4 * reading.period
            self._rows.append((*self._frame, *answers, following if timed else 99, reading.period))
        return verdict


def train(job: Job, network: tuple[dict, dict], shelves: dict) -> tuple[dict, dict]:
    graph, rng = design(), np.random.default_rng(1)
    for _ in range(ROUNDS):
        model, rows = Model(*joined(network, graph)), []
        for _ in range(job.count(PIECES)):
            piece = mixture.draw(rng, shelves, "free" if rng.random() < FREE else None)
            first = piece.events()[0, 0]
            piece = piece.warped(lambda t, first=first: t - first + FIRST)  # into the tracker's own times
            tracker, signals = BeatTracker(model, MetreSettings(), transcribed=piece.late), piece.signals()
            tracker._judge = Watched(Model(model.arrays, model.facts["judge"]), piece, rows)
            list(through([tracker], signals, signals[-1].t_known))
        _learn(graph, torch.tensor(np.array(rows, np.float32)), job.count(STEPS))
    graph.halve()
    return joined(network, graph)


def _learn(graph: Graph, rows: torch.Tensor, steps: int) -> None:
    def losses(batch):
        features, answers, (following, period) = rows[batch, :-4], rows[batch, -4:-2], rows[batch, -2:].T
        out = graph(features[None])["judgement"][0, :, 0]
        miss = period * (1 + judge.STRETCH * functional.softsign(out[:, 2])) - following
        chances = functional.binary_cross_entropy_with_logits(out[:, :2], answers, reduction="none").mean(0)
        return torch.cat([chances, (1 - 1 / (1 + (miss / WITHIN) ** 2)).mean()[None]])  # a miss is as good as a mile

    fit(graph, (torch.randint(len(rows), (512,)) for _ in range(steps)), losses, steps=steps, decay=0.1)
