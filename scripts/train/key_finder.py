"""The network that finds the key of chords and notes that are known only as symbols."""

import zlib
from random import Random

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from forehear.adapters.key import finder
from forehear.offline.corpus import read_pieces
from forehear.symbols import chord_index
from scripts.data import progressions
from scripts.data.textures import harmony, real
from scripts.train.graph import Graph, rotations
from scripts.train.job import Job
from scripts.train.loop import fit

STEPS, BATCH, LENGTH = 3000, 24, 96
SHARES = {"pop909cl": 12, "billboard": 14, "jazz_irb": 13, "analysed": 4, "grammar": 5}
SHARES |= {"lieder": 22, "open_hymnal": 8, "pop909": 14, "weimar_jazz": 8}
KEPT_BACK = 10  # one piece in so many

Sequence = tuple[np.ndarray, np.ndarray | None, np.ndarray]  # symbols, the onsets of notes, and keys


def design() -> Graph:
    graph = Graph(finder.FEATURES)
    index = rotations(finder.CLASS_FEATURES, finder.FEATURES - 12 * finder.CLASS_FEATURES)
    encoded = graph.dropout(graph.dense("encoder", [graph.gather("rotated", graph.input, index)], 32), 0.1)
    hidden = graph.dense("hidden", [encoded, graph.gru("gru", encoded, 32)], 32)
    graph.outputs = [graph.dense("output", [hidden], 2, relu=False)]
    return graph


def corpora(job: Job) -> dict[str, list[tuple[str, Sequence]]]:
    rng, found = Random(0), {}

    def of_chords(chords: list[harmony.Harmony]) -> Sequence:
        return np.array([chord_index(c.root, c.type) for c in chords]), None, np.array([c.key for c in chords])

    for name in ("pop909cl", "billboard", "jazz_irb"):
        found[name] = [
            (piece["id"], (np.array([*map(chord_index, piece["root"], piece["type"])]), None, np.array(keys)))
            for piece in progressions.read(job.data / f"train/chords/{name}.jsonl")
            if max(keys := harmony.keys_of(piece)) >= 0
        ]
    analysed = [real.progression(piece, harmony.PLAIN, basses=False)[1] for piece in real.timed(job.data, "lieder")]
    found["analysed"] = [(str(n), of_chords(chords)) for n, chords in enumerate(analysed)]
    found["grammar"] = [(str(n), of_chords(harmony.tonal(rng, 4, hymn=n % 2))) for n in range(job.count(1000))]
    for name in SHARES.keys() - found.keys():
        pieces = [piece for piece in read_pieces([job.data / f"train/melodies/{name}.jsonl"]) if piece.key]
        found[name] = [(p.id, (p.symbols, p.onsets, np.full(len(p), p.key.tonic + 12 * p.key.minor))) for p in pieces]
    return found


def example(piece: Sequence, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Most often from the start, with or without the repeats of a chord or the times of notes."""
    symbols, onsets, keys = piece
    kept = np.arange(len(symbols))
    if onsets is None and rng.random() < 0.5:
        kept = kept[np.diff(symbols, prepend=-1) != 0]
    times = np.full(len(symbols), -1.0) if onsets is None or rng.random() < 0.15 else onsets
    start = 0 if rng.random() < 0.6 else rng.integers(len(kept))
    kept, features = kept[start : start + rng.choice([LENGTH, LENGTH, 3 * LENGTH])], finder.KeyFeatures()
    pairs = zip(symbols[kept].tolist(), times[kept].tolist(), strict=True)
    rows = np.array([features.step(symbol, onsets is not None, t).copy() for symbol, t in pairs])
    return torch.from_numpy(rows[-LENGTH:]), torch.from_numpy(keys[kept][-LENGTH:])


def kept_back(name: str) -> bool:
    return zlib.crc32(name.encode()) % KEPT_BACK == 0


def train(job: Job) -> None:
    torch.manual_seed(0)
    graph, rng, shares = design(), np.random.default_rng(0), np.array([*SHARES.values()]) / sum(SHARES.values())
    pools = {
        name: [piece for id_, piece in own if not kept_back(id_)] or [own[0][1]] for name, own in corpora(job).items()
    }

    def batches():
        while True:
            pieces = [pools[name][rng.integers(len(pools[name]))] for name in rng.choice([*SHARES], BATCH, p=shares)]
            rows, keys = zip(*(example(piece, rng) for piece in pieces), strict=True)
            yield pad_sequence(rows), pad_sequence(keys, padding_value=-1)

    def losses(batch):
        odds = graph(batch[0])["output"].transpose(2, 3).reshape(-1, 24)
        return functional.cross_entropy(odds, batch[1].flatten(), ignore_index=-1)[None]

    fit(graph, batches(), losses, steps=job.count(STEPS), rate=0.015, decay=0.05)
    graph.save(job.weights("key-finder"), "key-finder")
