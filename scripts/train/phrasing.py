"""The networks that hear accents, phrase ends, chunk starts and tonal centres. Rebuild them after the styles."""

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from forehear.engine.structure.features import ChordFeatures, NoteFeatures
from scripts.data import phrasing as data
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit
from scripts.train.phrasing_blend import blends

SHORT, LONG, BATCH, WIDTH, EPOCHS = 64, 256, 48, 64, 6
PASSAGES = {"melody": 18000, "chords": 12000}
LOOPED = {"melody": 0.12, "chords": 0.35}


def design(cues: int) -> Graph:
    graph = Graph(cues)
    encoded = graph.dropout(graph.dense("encoder", [graph.input], WIDTH), 0.1)
    graph.outputs = [graph.dense("output", [encoded, graph.gru("gru", encoded, WIDTH)], 3 + 12, relu=False)]
    return graph


def batches(job, mode, rng):
    """Short passages teach how playing begins; long and looped ones, how to keep one's place."""
    cues, vary = (NoteFeatures(), data.vary_melody) if mode == "melody" else (ChordFeatures(), data.vary_chords)
    shares, examples = data.SHARES[mode], []
    corpora = {name: data.read(job.data / "train", mode, name)[0] for name in shares}
    for name in rng.choice(list(shares), job.count(PASSAGES[mode]), p=list(shares.values())):
        looped = rng.random() < LOOPED[mode]
        length = LONG if looped or rng.random() < 0.2 else SHORT
        passage = data.excerpt(corpora[name][rng.integers(len(corpora[name]))], length, rng)
        passage = vary(data.loop(passage, length, rng) if looped else passage, name, rng)
        examples.append(tuple(map(torch.from_numpy, data.examples(data.perform(passage[:length], rng), cues))))
    examples.sort(key=lambda example: len(example[0]) // 16)
    while examples:
        rows, targets = zip(*examples[-BATCH:], strict=True)
        del examples[-BATCH:]
        yield pad_sequence(rows), pad_sequence(targets, padding_value=data.UNKNOWN).to(torch.int8)


def losses(said, targets):
    known = (targets[..., :3] >= 0).float()
    errors = functional.binary_cross_entropy_with_logits(said[..., :3], targets[..., :3].float(), reduction="none")
    centres = functional.cross_entropy(said[..., 3:].flatten(0, 1), targets[..., 3].flatten(), ignore_index=-1)
    return torch.cat([(errors * known).sum((0, 1)) / known.sum((0, 1)).clamp(min=1), centres[None]])


def learn(job, mode):
    made = list(batches(job, mode, np.random.default_rng(0)))
    graph = design(made[0][0].shape[-1])
    # In melody the key is learned only because it helps in hearing cadences.
    emphasis = torch.tensor([2, 1, 0, 0.15] if mode == "melody" else [1, 0.7, 1.5, 0.7])

    def weighted(batch):
        return emphasis * losses(graph(batch[0].float())["output"][:, :, 0], batch[1].long())

    shuffled = (made[n] for _ in range(EPOCHS) for n in torch.randperm(len(made)))
    fit(graph, shuffled, weighted, steps=EPOCHS * len(made), rate=0.02, decay=0.1)
    return graph


def train(job: Job) -> None:
    for mode in PASSAGES:
        torch.manual_seed(0)
        graph, name = learn(job, mode), f"phrasing_{mode}"
        graph.save(job.weights(name), name, {"blend": blends(job, mode, graph)})
