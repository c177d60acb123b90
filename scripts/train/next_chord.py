"""The network that foretells the chord on the next beat, trained on what the whole chain makes of labelled playing."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from forehear.adapters.midi.keyboard import Keyboard
from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.engine.beats import features
from forehear.engine.beats.features import TRIAD_FEATURES, TRIADS, row_of
from forehear.engine.beats.next_chord import NextChord
from forehear.engine.beats.stage import Beats
from forehear.engine.scoring import Scoring
from forehear.predictor import styles_for
from forehear.stage import through
from scripts.data.textures import performance, real
from scripts.data.textures.performance import Performance
from scripts.measure.next_chord import changes
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

STEPS, BATCH, LENGTH = 1400, 16, 64
PIECES, TEXTURES, MISHEARD = 240, 160, 0.2  # of each real set; made up; the share that are heard as if from sound
DELAY = 0.145  # seconds, of notes that are
UNKNOWN = -1


def design() -> Graph:
    graph, shared = Graph(features.FEATURES), TRIADS * TRIAD_FEATURES
    rows = graph.gather("triads", graph.input, np.arange(shared).reshape(TRIADS, -1))
    moment = graph.gather("moment", graph.input, np.arange(shared, features.FEATURES))
    triad = graph.dense("triad", [rows], 32, knots=TRIADS)
    encoded = graph.dropout(graph.dense("encoder", [moment, graph.pool("pooled", triad)], 64), 0.05)
    context = graph.dense("context", [encoded, graph.gru("gru", encoded, 32)], 16, relu=False)
    graph.outputs = [graph.dense("odds", [graph.dense("hidden", [triad, context], 32)], 1, relu=False)]
    return graph


class Watched(NextChord):
    """Keeps what the network is asked, with the right row: that of a change near the next beat, or else of none."""

    def __init__(self, model, played: Performance) -> None:
        super().__init__(model, transcribed=played.transcribed)
        self._changes, self.frames, self.answers = changes(played), [], []

    def odds(self, frame, beat, present):
        reach = (beat.next_t - beat.t) / 3
        triad = next((triad for t, triad in self._changes if abs(t - beat.next_t) < reach), present)
        self.frames.append(frame.astype(np.float16))
        self.answers.append(row_of(triad, present))
        return super().odds(frame, beat, present)


def scored(played: Performance) -> list:
    """All that reaches the stage that tells the beats."""
    settings, signals = Settings(), played.midi()
    keys = list(through([Keyboard(settings.midi)], signals, signals[-1].t))
    stages = midi.from_notes(settings, "chords", transcribed=played.transcribed)
    stages.append(Scoring(styles_for(settings, "chords"), settings.predictor, "", None, stages))
    late = [replace(key, t_known=key.t_known + DELAY) for key in keys] if played.transcribed else keys
    return list(through(stages, late, late[-1].t_known))


def example(model, played: Performance, items: list) -> tuple[torch.Tensor, torch.Tensor]:
    watched = Watched(model, played)
    list(through([Beats("", watched)], items, items[-1].t_known))
    return torch.from_numpy(np.array(watched.frames)), torch.tensor(watched.answers)


def performances(job: Job) -> Iterator[Performance]:
    rng, styles = Random(0), list(performance.STYLES)
    pieces = [piece for name in ("pop909", "lieder") for piece in real.timed(job.data, name)[: job.count(PIECES)]]
    pieces += [performance.compose(rng, styles[n % len(styles)], job.data) for n in range(job.count(TEXTURES))]
    return (performance.mishear(rng, piece) if rng.random() < MISHEARD else piece for piece in pieces)


def learn(graph: Graph, examples: list[tuple[torch.Tensor, torch.Tensor]], steps: int) -> None:
    rng, examples = np.random.default_rng(0), [each for each in examples if len(each[1])]
    lengths = np.array([len(answers) for _, answers in examples])

    def batches():
        while True:
            drawn = rng.choice(len(examples), BATCH, p=lengths / lengths.sum())
            starts = [max(rng.integers(-LENGTH // 2, max(lengths[n] - LENGTH // 2, 1)), 0) for n in drawn]
            windows = [[part[at : at + LENGTH] for part in examples[n]] for n, at in zip(drawn, starts, strict=True)]
            frames, answers = zip(*windows, strict=True)
            yield pad_sequence(frames).float(), pad_sequence(answers, padding_value=UNKNOWN)

    def losses(batch):
        odds = graph(batch[0])["odds"].reshape(-1, TRIADS)
        return functional.cross_entropy(odds, batch[1].flatten(), ignore_index=UNKNOWN)[None]

    fit(graph, batches(), losses, steps=steps, decay=0.1)


def train(job: Job) -> None:
    torch.manual_seed(0)
    graph = design()
    untrained = graph.model()
    learn(graph, [example(untrained, played, scored(played)) for played in performances(job)], job.count(STEPS))
    graph.halve()
    graph.save(job.weights("next-chord"), "next-chord")
