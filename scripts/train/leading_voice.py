"""The network that finds the leading voice.

Its features depend on its own earlier choices, so each round collects examples while the previous round's network
plays (DAgger; Ross, Gordon and Bagnell 2011).
"""

from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import nn

from forehear.adapters.midi.keyboard import Keyboard
from forehear.adapters.midi.leading_voice import FEATURES, LeadingVoice
from forehear.config.playing import MidiSettings
from forehear.stage import Chain
from scripts.data.textures.corpus import excerpt
from scripts.data.textures.performance import Played, compose, perform
from scripts.data.textures.tunes import Known, with_melodies
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

ROUNDS, PERFORMANCES, STEPS = 3, 400, 3000


def design() -> Graph:
    graph = Graph(FEATURES)
    graph.outputs = [graph.dense("output", [graph.dense("hidden", [graph.input], 48)], 1, relu=False)]
    return graph


class Watched(LeadingVoice):
    """Keeps what the network is asked, with the right answer. As a `teacher` it mostly answers rightly."""

    def __init__(self, model, teacher, known, rows, rng):
        super().__init__(model)
        self._teacher = teacher
        self._known, self._rows, self._rng = known, rows, rng

    def leads(self, top, features):
        right = (top.t, top.pitch) in self._known.notes
        # A fill above a resting tune is not the sung melody, yet a listener may well follow it.
        if self._known.covers(top.t) and (right or top.pitch < self._known.before(top.t)):
            self._rows.append((features, right))
        return float(right != (self._rng.random() < 0.1)) if self._teacher else super().leads(top, features)


def varied(rng, played):
    """Stretches of the melody moved by an octave, played louder or softer, or thickened into block chords."""
    notes, until = [], -np.inf
    for note in sorted(played.notes, key=lambda note: note.start):
        if note.start >= until:
            until, shift, louder = note.start + rng.uniform(2, 8), rng.choice([0, 0, 0, 12, -7]), rng.uniform(-15, 15)
            under = rng.choice([(), (), (12,), (3, 7), (4, 7, 12), (3, 5, 8, 12), (3, 5, 8, 12, 17)])
        notes.append(
            replace(note, pitch=note.pitch + shift * (note.melody or shift < 0), velocity=note.velocity + louder)
        )
        for drop in under if note.melody and note.end - note.start > 0.12 else ():
            start, velocity = note.start + rng.gauss(0, 0.005), (note.velocity + louder) * rng.uniform(0.7, 1.1)
            notes.append(Played(start, note.end, note.pitch + shift - drop, velocity))

    return replace(played, notes=notes)


def learn(graph, rows, steps):
    features, right = (torch.from_numpy(np.array(column, np.float32)) for column in zip(*rows, strict=True))

    def losses(batch):
        odds = graph(features[None, batch])["output"].flatten()
        return nn.functional.binary_cross_entropy_with_logits(odds, right[batch])[None]

    fit(graph, (torch.randint(len(rows), (512,)) for _ in range(steps)), losses, steps=steps, rate=0.02, decay=0.03)


def train(job: Job) -> None:
    torch.manual_seed(0)
    graph, rng, rows = design(), Random(0), []
    arranged = list(with_melodies(job.data, job.data / "train/harmony/pop909cl", every=2))
    for turn in range(ROUNDS):
        model, styles = graph.model(), ["arranged", "classical", "jazz", "pop", "hymn"]
        for style in rng.choices(styles, [5, 3, 4, 1, 1], k=job.count(PERFORMANCES)):
            played = excerpt(rng, rng.choice(arranged)) if style == "arranged" else compose(rng, style, job.data)
            if style == "arranged" and rng.random() < 0.5:
                played = perform(rng, played, pedal=0.5)
            played = varied(rng, played) if rng.random() < 0.5 else played
            chain = Chain([Keyboard(MidiSettings()), Watched(model, turn == 0, Known(played), rows, rng)])
            for signal in played.midi():
                chain.feed(signal)
        learn(graph, rows, job.count(STEPS))
    graph.save(job.weights("leading-voice"), "leading-voice")
