"""The network that finds speech, syllables and stress in frames of sound."""

import numpy as np
import torch
from torch import nn

from forehear.adapters.audio.resample import RATE
from forehear.adapters.speech import frames
from forehear.config.speech import SpeechSettings
from scripts.data import speech as speech_data
from scripts.data.speech import Recording
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

WIDTH, DILATIONS = 48, (1, 2, 4, 8, 16, 24, 1)
COPIES, STEPS, BATCH, LENGTH = 7, 4000, 12, 400
# How much each verdict counts in the loss, in the order of `frames.JUDGED`.
WEIGHTS = (1.0, 1.0, 3.0, 1.5, 1.0, 0.7, 2.0)


def targets(recording: Recording, count: int) -> np.ndarray:
    """What the network should say at each step; NaN where that is not known.

    Stress is learned from the English speech alone: the network hears the spectrum, and would learn the ten German
    sentences by heart.
    """
    table = np.zeros((count, frames.COLUMNS), np.float32)
    times = (np.arange(count) - frames.NETWORK_LAG) * frames.FRAME

    def during(start: float, end: float) -> slice:
        return slice(*np.searchsorted(times, (start, end)))

    def bump(column: int, time: float, width: float, height: float = 1.0) -> None:
        near = during(time - 3 * width, time + 3 * width)
        table[near, column] = np.maximum(
            table[near, column], height * np.exp(-0.5 * ((times[near] - time) / width) ** 2)
        )

    for unit, following in zip(recording.units, [*recording.units[1:], None] * bool(recording.units), strict=True):
        joined = following and following.start - unit.end < 0.07
        end = following.start if joined else unit.end
        table[during(unit.start, end), frames.SPEECH] = 1
        table[during(*unit.nucleus), frames.NUCLEUS] = 1
        table[during(*unit.nucleus), frames.STRESS] = unit.prominence
        bump(frames.ONSET, unit.start, 0.018)
        if unit.word_final:
            bump(frames.WORD_END, end, 0.025)
        if not recording.german:
            table[during(unit.nucleus[0], end), frames.FINAL] = unit.boundary
            bump(frames.BREAK, end + frames.BREAK_LAG * frames.FRAME, 0.05, unit.boundary)
    if recording.german:
        table[:, [frames.WORD_END, frames.STRESS, frames.FINAL, frames.BREAK]] = np.nan
    return table[:, frames.JUDGED]


def examples(job: Job, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    spoken, settings = speech_data.utterances(job.data), SpeechSettings()
    music = speech_data.music(job.data, job.fonts[0], rng, job.count(240))
    other = np.concatenate((music, speech_data.noises(rng, job.count(60))))
    clips = other[: len(other) // (5 * RATE) * 5 * RATE].reshape(-1, 5 * RATE)
    inputs, wanted = [], []
    for _ in range(job.count(COPIES, 1)):
        takes = list(speech_data.recordings(spoken, rng))
        takes += [
            Recording("", False, clips[rng.integers(len(clips), size=2)].ravel(), []) for _ in range(job.count(60))
        ]
        for n in rng.permutation(len(takes)):
            take = speech_data.in_a_room(takes[n], rng)
            if take.units and rng.random() < 0.1:
                backing = np.resize(clips[rng.integers(len(clips), size=4)], len(take.samples))
                take.samples[:] += backing * take.samples.std() / backing.std() * 10 ** (-rng.uniform(14, 30) / 20)
            heard = frames.Acoustics(settings.lowest_hz, settings.highest_hz).feed(take.samples)[1]
            inputs.append(heard)
            wanted.append(targets(take, len(heard)))
    return np.concatenate(inputs), np.concatenate(wanted)


def design() -> Graph:
    """Residual causal convolutions of three taps."""
    graph = Graph(frames.INPUTS)
    hidden = graph.dense("encoder", [graph.input], WIDTH, relu=False)
    for n, step in enumerate(DILATIONS):
        hidden = graph.add(f"sum{n}", hidden, graph.dense(f"conv{n}", hidden.ago(2 * step, step, 0), WIDTH))
    graph.outputs = [graph.dense("output", [hidden], len(frames.JUDGED), relu=False)]
    return graph


def train(job: Job) -> None:
    torch.manual_seed(0)
    rng, graph, steps = np.random.default_rng(0), design(), job.count(STEPS)
    inputs, wanted = examples(job, rng)
    settled = torch.tensor(np.tile(np.arange(LENGTH) >= 35, BATCH))[:, None]  # not just after a splice

    def losses(rows):
        """The batch is one long run of frames, so that little is spent on filling the receptive field."""
        odds, truth = graph(torch.from_numpy(inputs[rows, None]))["output"][:, 0, 0], torch.from_numpy(wanted[rows])
        errors = nn.functional.binary_cross_entropy_with_logits(odds, truth.nan_to_num(), reduction="none")
        return (errors * (~truth.isnan() & settled)).mean(dim=0) * torch.tensor(WEIGHTS)

    batches = ((rng.integers(len(inputs) - LENGTH, size=(BATCH, 1)) + np.arange(LENGTH)).ravel() for _ in range(steps))
    fit(graph, batches, losses, steps=steps, decay=0.1)
    graph.save(job.weights("speech-frames"), "speech-frames")
