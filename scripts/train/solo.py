"""The network that finds where the notes of one voice or instrument begin."""

from itertools import count

import numpy as np
import torch
from torch.nn import functional

from forehear.adapters.audio import solo
from forehear.adapters.audio.pitch import HOP, RATE
from scripts.data.rendering import instruments, soloists
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

CLIPS, SECONDS = 1800, 8
STEPS, BATCH = 20000, 512


def examples(samples: np.ndarray, notes: np.ndarray) -> np.ndarray:
    """A row for each frame with a pitch ahead: nearness to an onset, the error of that pitch, then the features."""
    hz, periodicity, level = solo.tracker().feed(samples)
    features, measures = solo.describe(hz, level, periodicity, solo.silence())
    centres = measures[:, solo.CENTRE]
    times = (np.arange(len(centres)) - solo.AHEAD) * HOP / RATE
    near, error = np.zeros((2, len(times)))
    for onset, _, pitch, _ in notes:
        here = 1.15 - np.abs(times - onset) / 0.045
        near, error = np.maximum(near, np.minimum(here, 1)), np.where(here > 0, pitch - centres, error)
    return np.column_stack([near, error, features])[centres > 0].astype(np.float16)


def design() -> Graph:
    graph = Graph(solo.FEATURES)
    hidden = graph.dense("hidden", [graph.dense("encoder", [graph.input], 96)], 48)
    graph.outputs = [graph.dense("output", [hidden], 2, relu=False)]
    return graph


def train(job: Job) -> None:
    torch.manual_seed(0)
    players = soloists.Soloists(
        job.data / "train", instruments.orchestra(job.work / "instruments", job.fonts, job.effort)
    )
    clips = (players.record(np.random.default_rng(n), SECONDS) for n in range(job.count(CLIPS)))
    rows, graph = torch.from_numpy(np.concatenate([examples(*clip) for clip in clips])), design()

    def losses(batch):
        near, error, out = batch[:, 0], batch[:, 1], graph(batch[None, :, 2:])["output"][0, :, 0]
        pitch = (near * (error.abs() < 2) * (out[:, 1] - error).abs()).mean()
        return torch.stack([functional.binary_cross_entropy_with_logits(out[:, 0], near), 1.5 * pitch])

    batches = (rows[torch.randint(len(rows), (BATCH,))].float() for _ in count())
    fit(graph, batches, losses, steps=job.count(STEPS), decay=0.05)
    graph.save(job.weights("solo"), "solo")
