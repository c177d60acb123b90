"""The network that names chords from notes."""

from itertools import islice

import numpy as np
import torch
from torch.nn import functional

from forehear.adapters.chords.colour import Colour
from forehear.adapters.chords.labeller import Labeller
from forehear.adapters.chords.network import HEADS
from forehear.adapters.chords.perceptron import UNKNOWN
from forehear.adapters.chords.recogniser import Recogniser
from forehear.adapters.midi.strikes import CLASS_FEATURES, GENERAL_FEATURES
from forehear.config.playing import MidiSettings
from forehear.offline.training.labeller import chords_at, steps_of
from forehear.symbols import NO_CHORD
from scripts.data.textures.corpus import arrangements, performances
from scripts.train.graph import Graph, carried, rotations
from scripts.train.job import Job
from scripts.train.loop import fit

PERFORMANCES, STEPS, WINDOW, STREAMS = 6000, 15_000, 32, 24


def design() -> Graph:
    """Twelve rows, one for each root, share their weights. Each tells the others two numbers."""
    graph = Graph(12 * CLASS_FEATURES + GENERAL_FEATURES)
    rotated = graph.gather("rotated", graph.input, rotations(CLASS_FEATURES, GENERAL_FEATURES))
    encoded = graph.dense("encoder", [rotated], 48)
    remembered = graph.lstm("lstm", encoded, 48)
    summary = graph.dense("summary", [encoded, remembered], 2, relu=False)
    others = graph.gather("others", summary, rotations(summary.width))
    hidden = graph.dense("hidden", [encoded, remembered, others], 64)
    graph.outputs = [graph.dense("output", [hidden], HEADS * 13, relu=False)]
    return graph


def by_chord(output):
    """From each root's 13 scores to the 145 chords, for each head."""
    heads = output.unflatten(-1, (HEADS, 13)).transpose(2, 3)
    return torch.cat([heads[..., :12].flatten(3), heads[..., 12].mean(3, keepdim=True)], -1)


def examples(played):
    """Inputs, and the chord at each step and at the one before, padded to whole windows."""
    steps = steps_of(played.midi(), MidiSettings(), transcribed=played.transcribed)
    inputs = np.zeros((-(-len(steps) // WINDOW) * WINDOW, 12 * CLASS_FEATURES + GENERAL_FEATURES), np.float16)
    inputs[: len(steps), :-GENERAL_FEATURES] = np.array([step.classes for step in steps]).reshape(len(steps), -1)
    inputs[: len(steps), -GENERAL_FEATURES:] = np.array([step.general for step in steps])
    targets = np.full((len(inputs), 2), UNKNOWN, np.int16)
    targets[: len(steps), 0] = chords_at(steps, played.chords)
    targets[1 : len(steps), 1] = targets[: len(steps) - 1, 0]
    return inputs, targets


def batches(pieces):
    """Pieces played side by side. Now and then one follows another with no reset, as on stage."""
    rng = np.random.default_rng(0)

    def stream():
        while True:
            inputs, targets = pieces[rng.integers(len(pieces))]
            for first in range(0, len(inputs), WINDOW):
                yield inputs[first : first + WINDOW], targets[first : first + WINDOW], first > 0 or rng.random() < 0.2

    for windows in zip(*(stream() for _ in range(STREAMS)), strict=True):
        inputs, targets, goes_on = zip(*windows, strict=True)
        keep = torch.tensor(goes_on)
        yield torch.from_numpy(np.stack(inputs, 1)).float(), torch.from_numpy(np.stack(targets, 1)).long(), keep


def losses(said, targets):
    now, stayed, earlier = said.flatten(0, 1).unbind(1)
    chord, before = targets.flatten(0, 1).unbind(1)
    known = (chord != UNKNOWN) & (before != UNKNOWN)
    stay = stayed.gather(1, chord.clamp(0)[:, None])[:, 0]
    parts = [
        functional.cross_entropy(now, chord, ignore_index=UNKNOWN, reduction="sum"),
        functional.binary_cross_entropy_with_logits(stay[known], (chord == before)[known].float(), reduction="sum"),
        functional.cross_entropy(
            earlier, before.where(known & (chord != before), UNKNOWN), ignore_index=UNKNOWN, reduction="sum"
        ),
    ]
    return torch.stack(parts) / len(chord)


def colours(model, played):
    """How often each tension and bass comes with each type, among the chords that the labeller hears."""
    tensions, basses, counts = np.ones((12, 12)), np.ones((12, 12)), np.full((12, 1), 12)
    for performance in played:
        chords = Recogniser(
            Labeller(model), Colour(tensions / counts, basses / counts), decide_within=0.5, longest_rest=1
        )
        for chord in (chord for step in steps_of(performance.midi(), MidiSettings()) for chord in chords.feed(step)):
            if chord.symbol != NO_CHORD:
                kind = chord.symbol % 12
                tensions[kind, list({(pitch - chord.root) % 12 for pitch in chord.pitches})] += 1
                basses[kind, (chord.bass - chord.root) % 12] += 1
                counts[kind] += 1
    return {"tensions": (tensions / counts).astype(np.float32), "basses": (basses / counts).astype(np.float32)}


def train(job: Job) -> None:
    torch.manual_seed(0)
    played = (performance for _, performance in performances(0, job.data, arrangements(job.data)[0]))
    pieces = [examples(performance) for performance in islice(played, job.count(PERFORMANCES))]
    graph, state = design(), {}

    def window_losses(batch):
        inputs, targets, goes_on = batch
        state.update(carried(state, goes_on))
        return losses(by_chord(graph(inputs, state)["output"]), targets)

    fit(graph, batches(pieces), window_losses, steps=job.count(STEPS), rate=0.02, clip=2.0)
    tables = colours(graph.model(), islice((each for each in played if not each.transcribed), job.count(400)))
    graph.save(job.weights("chord-network"), "chord-network", tables)
