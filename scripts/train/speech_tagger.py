"""The networks that judge accents, boundaries and their types. Rebuild them after `speech-frames`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from forehear.adapters.audio.resample import RATE
from forehear.adapters.speech import network
from forehear.adapters.speech.frames import HZ
from forehear.adapters.speech.syllables import example
from forehear.config.speech import SpeechSettings
from forehear.io.formats.textgrid import Span
from forehear.offline.speech import alignment, speaking
from forehear.piece import Source
from forehear.signals import Audio
from scripts.data import speech as speech_data
from scripts.data import speech_contours
from scripts.data.speech import Recording
from scripts.train.graph import Graph
from scripts.train.job import Job
from scripts.train.loop import fit

NAMES = tuple(example().features)
NETWORKS, STEPS, BATCH = 5, 3000, 128
CHANNELS, HIDDEN = 28, 80
# Of each batch. With more German, or more steps, the networks learn the rhythms of its ten sentences by heart.
SHARES = {"german": 0.3, "english": 0.3, "drawn": 0.4}
# Added to the log odds of an accent and a boundary, so that a strength of one half is near the best F1.
LEAN = (0.8, 0.75)
VARIETY = 0.25
BLEND = (0.7, 0.25, 0.05)  # of the log odds of an accent: rated stress, drawn accents, English prominence


class Examples(NamedTuple):
    """A row for each syllable. A label that is not known is NaN, or empty."""

    values: np.ndarray
    views: np.ndarray
    sentence: np.ndarray
    speaker: np.ndarray
    german: np.ndarray
    drawn: np.ndarray
    given: np.ndarray
    word: np.ndarray
    prominence: np.ndarray
    boundary: np.ndarray
    accent_type: np.ndarray
    boundary_type: np.ndarray


def given_segments(recording: Recording, phones: bool) -> list:
    units, words, start = recording.units, [], None
    for unit in units:
        start = unit.start if start is None else start
        if unit.word_final:
            words.append(Span(start, unit.end, ""))
            start = None
    syllables = [Span(unit.start, unit.end, "") for unit in units]
    all_phones = [phone for unit in units for phone in unit.phones if phones]
    return alignment.segments(alignment.Alignment(words, syllables, all_phones), list)


def labelled(recording: Recording, rows: list, given: bool, tones: tuple | None, rng: np.random.Generator) -> Examples:
    """The syllables as the product finds them, or as an alignment gives them, with the labels of the true ones."""
    units, end = recording.units, len(recording.samples) / RATE
    found = list(speaking.described(rows, end, given=given_segments(recording, rng.random() < 0.5) if given else None))
    starts, ends = np.array([(syllable.t, syllable.end) for syllable in found]).reshape(-1, 2).T
    count, middles = len(found), (starts + ends) / 2
    prominence, boundary = np.zeros((2, count))
    accent_type, boundary_type = np.zeros((2, count), "U3")
    accents, boundaries = tones or ({}, {})
    for n, unit in enumerate(units):
        centre = sum(unit.nucleus) / 2
        holder, closer = np.searchsorted(starts, centre) - 1, np.searchsorted(middles, unit.end) - 1
        if holder >= 0 and centre < ends[holder] + 0.03:
            prominence[holder] = np.maximum(prominence[holder], n in accents if tones else unit.prominence)
            accent_type[holder] = accents.get(n, accent_type[holder])
        if closer >= 0 and ends[closer] > unit.end - 0.3:
            boundary[closer] = np.maximum(boundary[closer], 1.0 if n in boundaries else unit.boundary)
            boundary_type[closer] = boundaries.get(n, boundary_type[closer])
    values = np.array([list(syllable.features.values()) for syllable in found], np.float32).reshape(-1, len(NAMES))
    views = np.array([syllable.view for syllable in found], np.float16).reshape(-1, network.STEPS, network.CHANNELS)
    finals = [unit for unit in units if unit.word_final]
    word = np.searchsorted([unit.end for unit in finals[:-1]], middles)
    sentence = np.array([unit.sentence for unit in finals], "U3")[word]
    facts = (np.full(count, fact) for fact in (recording.speaker, recording.german, tones is not None, given))
    return Examples(
        values, views, sentence, *facts, word + rng.integers(1 << 40), prominence, boundary, accent_type, boundary_type
    )


def examples(job: Job, rng: np.random.Generator) -> Iterator[Examples]:
    spoken = speech_data.utterances(job.data)
    german = [utterance for utterance in spoken if utterance.german]
    for copy, utterances in enumerate([spoken] * job.count(2, 1) + [german] * job.count(7, 1)):
        for recording in speech_data.recordings(utterances, rng, seconds=rng.uniform(10, 40)):
            take = speech_data.in_a_room(recording, rng) if copy else recording
            source = Source("", "audio", [Audio(0.0, take.samples, RATE)], len(take.samples) / RATE)
            rows = speaking.front_rows(source, SpeechSettings())
            yield labelled(take, rows, False, None, rng)
            if copy in (0, 2, 3):
                yield labelled(take, rows, True, None, rng)
            if copy < 4:
                tones, table = speech_contours.choose_tones(take.units, rng), rows[0].table.copy()
                tune = speech_contours.tune(take.units, *tones, len(table), rng)
                table[:, HZ] = speech_contours.redrawn(table[:, HZ], tune, rng)
                yield labelled(take, [replace(rows[0], table=table), *rows[1:]], rng.random() < 0.25, tones, rng)


def windows(steps: int, channels: int) -> np.ndarray:
    """An index that makes a convolution of four taps and a stride of two out of a dense layer."""
    return 2 * channels * np.arange(steps // 2 - 1)[:, None] + np.arange(4 * channels)


def design() -> Graph:
    """Several networks, whose log odds are averaged. Each source of accents has its own output, as they differ."""
    seen, count = network.STEPS * network.CHANNELS, len(network.VERDICTS)
    graph, outputs = Graph(seen + len(NAMES)), []
    contours = graph.gather("contours", graph.input, windows(network.STEPS, network.CHANNELS))
    for n in range(NETWORKS):
        first = graph.dense(f"first{n}", [contours], CHANNELS)
        second = graph.dense(
            f"second{n}", [graph.gather(f"windows{n}", first, windows(first.rows, CHANNELS))], CHANNELS
        )
        flat = graph.dropout(graph.gather(f"flat{n}", second, np.arange(second.rows * CHANNELS)), 0.15)
        features = graph.dropout(graph.gather(f"features{n}", graph.input, seen + np.arange(len(NAMES))), 0.1)
        hidden = graph.dropout(graph.dense(f"hidden{n}", [flat, features], HIDDEN), 0.15)
        outputs.append(graph.dense(f"output{n}", [hidden], count + 2, relu=False))
    graph.outputs = [graph.dense("verdicts", outputs, count, relu=False)]
    mean, blend = graph.parts["verdicts"].requires_grad_(False), torch.eye(count, count + 2)
    blend[0, [0, -2, -1]] = torch.tensor(BLEND)
    mean.weight[:], mean.bias[:] = blend.repeat(1, NETWORKS) / NETWORKS, torch.tensor(LEAN + (0,) * (count - 2))
    return graph


def scaling(e: Examples) -> tuple[np.ndarray, np.ndarray]:
    return e.values.mean(axis=0, dtype=float).astype(np.float32), e.values.std(axis=0, dtype=float).astype(np.float32)


def inputs(e: Examples, rows: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    values = ((e.values[rows] - mean) / spread).clip(-network.FEATURE_LIMIT, network.FEATURE_LIMIT)
    return torch.from_numpy(e.views[rows]).float(), torch.from_numpy(values)


def learn(e: Examples, allowed: np.ndarray, steps: int) -> Graph:
    rng, english = np.random.default_rng(0), ~e.german & ~e.drawn
    groups = {"german": e.german & ~e.drawn, "english": english, "drawn": e.drawn}
    pools = [(np.flatnonzero(groups[name] & allowed), round(share * BATCH)) for name, share in SHARES.items()]
    rated, drawn, made = (np.where(groups[name], e.prominence, np.nan) for name in ("german", "drawn", "english"))
    chances = torch.tensor(np.column_stack((rated, e.boundary, 0.05 + 0.9 * drawn, made))).float()
    types = [
        torch.tensor([names.index(label) if label else -1 for label in labels])
        for names, labels in ((network.ACCENT_TYPES, e.accent_type), (network.BOUNDARY_TYPES, e.boundary_type))
    ]
    torch.manual_seed(0)
    graph, scales = design(), scaling(e)

    def losses(rows):
        views, values = inputs(e, rows, *scales)
        views[..., :3] *= torch.exp(VARIETY * torch.randn(len(rows), 1, 3))  # livelier and flatter voices
        layers, truth = (
            graph(joined(views, values + VARIETY * torch.randn_like(values))),
            chances[rows].repeat(NETWORKS, 1),
        )
        odds = torch.cat([layers[f"output{n}"][0, :, 0] for n in range(NETWORKS)])
        errors = functional.binary_cross_entropy_with_logits(
            odds[:, [0, 1, -2, -1]], truth.nan_to_num(), reduction="none"
        )
        parts = [*((errors * ~truth.isnan()).sum(dim=0) * torch.tensor((2.5, 1.0, 0.6, 0.7)))]
        for own, labels in zip(odds[:, 2:-2].split(len(network.ACCENT_TYPES), dim=1), types, strict=True):
            parts.append(
                0.4 * functional.cross_entropy(own, labels[rows].repeat(NETWORKS), ignore_index=-1, reduction="sum")
            )
        return torch.stack(parts) / len(odds)

    batches = (np.concatenate([rng.choice(pool, count) for pool, count in pools]) for _ in range(steps))
    fit(graph, batches, losses, steps=steps, rate=0.005, decay=0.1)
    return graph


def joined(views: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return torch.cat([views.flatten(1), values], 1)[None]


def all_examples(job: Job) -> Examples:
    return Examples(*map(np.concatenate, zip(*examples(job, np.random.default_rng(5)), strict=True)))


def train(job: Job) -> None:
    e = all_examples(job)
    graph, (mean, spread) = learn(e, np.ones(len(e.values), bool), job.count(STEPS)), scaling(e)
    graph.save(job.weights("speech-tagger"), "speech-tagger", {"mean": mean, "spread": spread}, {"features": NAMES})
