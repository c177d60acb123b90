"""Pieces as the beat tracker hears them, onset by onset, with what is true at each."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from forehear.adapters.beat import features
from forehear.adapters.beat.features import FEATURES, STATED, TABLE, TOGETHER, describe
from forehear.jit import kernel
from forehear.stage import INSTANT
from scripts.data.pulse import mixture
from scripts.data.pulse.piece import Piece
from scripts.train.beat_filter import TRUTH

STATED_SHARE = 0.1  # of pieces whose metre the network is told


@kernel
def _ends(events):
    """For each onset, the number of events that have come when it is complete."""
    ends, closes = [], np.inf
    for n in range(len(events)):
        if events[n, 0] >= closes - INSTANT:
            ends.append(n)
            closes = np.inf
        if events[n, 2] > 0:
            closes = min(closes, events[n, 0] + TOGETHER)
    if closes < np.inf:
        ends.append(len(events))
    return ends


def heard(events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time and the features of each onset, but for those at `STATED`."""
    ends, memory, origin = _ends(events), features.blank(), [events[0, 0] - features.FIRST, 0, 0]
    rows, local = np.empty((len(ends), FEATURES), np.float32), events - origin
    times = [
        describe(*memory, local[first:last], row) for first, last, row in zip([0, *ends], ends, rows, strict=False)
    ]
    return np.array(times) + origin[0], rows


def truths(piece: Piece, times: np.ndarray) -> np.ndarray:
    """The tempo is that of the coming beat, a little smoothed, and is in more doubt the more it varies."""
    octaves = np.log2(np.diff(piece.beats))
    smooth = np.convolve(np.pad(octaves, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    at, truth = piece.position(times), np.zeros(len(times), TRUTH)
    beat = np.clip((at + 0.15).astype(int), 0, len(octaves) - 1)
    truth["period"], truth["division"] = np.clip(2 ** smooth[beat], *mixture.PERIODS), piece.division
    truth["spread"] = np.clip(1.5 * np.median(abs(np.diff(smooth[beat.min() : beat.max() + 2]))), 0.045, 0.15)
    truth["place"] = at - beat + piece.places[beat]
    truth["beats"] = np.select([np.isin(piece.counts, (2, 3, 4)), piece.counts == 6], [piece.counts, 3])[beat]
    return truth


def example(rng: Generator, pieces: list[Piece]) -> tuple[np.ndarray, np.ndarray]:
    """The features and truths of pieces that follow one another with a short pause or none."""
    moved, end = [], 0.0
    for piece in pieces:
        shift = end - piece.notes[:, 0].min()
        moved.append(piece.warped(lambda t, shift=shift: t + shift))
        end = moved[-1].notes[:, 0].max() + 0.3 + min(rng.exponential(2), 8)
    events = np.concatenate([piece.events() for piece in moved])
    times, rows = heard(events[np.argsort(events[:, 0], kind="stable")])
    truth, told = np.zeros(len(times), TRUTH), rng.random() < STATED_SHARE
    for piece in moved:
        own = (times >= piece.notes[:, 0].min() - 0.1) & (times < piece.notes[:, 0].max() + 0.1)
        truth[own], count = truths(piece, times[own]), int(np.median(piece.counts))
        compound = told and count > 0 and piece.division == 3 and rng.random() < 0.6  # or else triplets, or swing
        rows[own, STATED:TABLE] = features.stated(count if told and count else None, compound, piece.late)
    truth["seconds"] = np.diff(times, prepend=times[0])
    return rows, truth


def _windows(rng: Generator, shelves: dict, length: int) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    while True:
        seconds = 150 if rng.random() < 0.03 else rng.uniform(25, 55)
        pieces = [mixture.draw(rng, shelves, seconds=seconds) for _ in range(1 + (rng.random() < 0.08))]
        rows, truth = example(rng, pieces)
        while len(rows) < length:
            rows, truth = example(rng, pieces := [*pieces, mixture.draw(rng, shelves)])
        for first in range(0, min(len(rows), round(6 * seconds * len(pieces))) - length + 1, length):
            yield rows[first : first + length], truth[first : first + length], first > 0


def batches(rng: Generator, shelves: dict, size: int, length: int) -> Iterator[tuple]:
    """Features by time and sequence, truths by sequence and time, and whether each sequence goes on from before."""
    for windows in zip(*(_windows(rng, shelves, length) for _ in range(size)), strict=False):
        rows, truth, goes_on = zip(*windows, strict=True)
        yield np.stack(rows, 1), np.stack(truth), np.array(goes_on)
