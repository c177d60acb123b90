"""Drums for a piece: a real drummer's part laid on its beats, or a made-up pattern in its metre."""

import numpy as np
from numpy.random import Generator

from forehear.adapters.beat.features import DRUM
from scripts.data.pulse.piece import KEY, Piece

KICK, SNARE, RIM, HAT, PEDAL, RIDE, CRASH, CLAVE, BLOCK, TOM = 36, 38, 37, 42, 44, 51, 49, 75, 76, 47


def borrowed(piece: Piece, drummer: Piece) -> np.ndarray:
    """The drummer's notes, from the first downbeat of each."""
    shift = piece.position(piece.downbeats[:1]) - drummer.position(drummer.downbeats[:1])
    at = drummer.position(drummer.notes[:, :KEY]) + shift.round()
    return np.c_[piece.time(at), drummer.notes[:, KEY:]]


def _bar(rng: Generator, count: int, division: int) -> list[tuple[float, int, float]]:
    """Each stroke's place, drum and velocity."""
    kind, parts = rng.random(), division * rng.choice([1, 1, 2 if division == 2 else 1])
    if kind < 0.1:  # a metronome
        first, others = rng.choice([BLOCK, CLAVE, RIM, KICK, HAT], 2)
        return [(0, first, 110), *((beat, others, 80) for beat in range(1, count))]
    backbeats = range(1, count, 1 if count == 3 else 2)
    if kind < 0.3 and division == 3:  # swing
        offbeats = [stroke for beat in backbeats for stroke in ((beat, PEDAL, 70), (beat + 2 / 3, RIDE, 55))]
        return [*((beat, RIDE, 75) for beat in range(count)), *offbeats, (rng.integers(count) + 2 / 3, SNARE, 50)]
    cymbal, snare, accent = rng.choice([HAT, HAT, RIDE, 70]), rng.choice([SNARE, SNARE, RIM, 39]), rng.uniform(0, 30)
    strokes = [(n / parts, cymbal, 60 + accent * (n % parts == 0)) for n in range(count * parts) if kind < 0.9]
    kicks = range(count) if rng.random() < 0.25 else [0, *rng.integers(count * parts, size=rng.integers(3)) / parts]
    return [*strokes, *((beat, snare, 100) for beat in backbeats), *((place, KICK, 100) for place in kicks)]


def pattern(rng: Generator, piece: Piece) -> np.ndarray:
    """One or two bars over and over, with a fill and a crash now and then."""
    count, division = int(np.median(piece.counts)) or 4, piece.division or 2
    bars, every = [_bar(rng, count, division)] * 2, int(rng.choice([4, 8, 999]))
    bars[1] = [*bars[0], (count - 1 / division, KICK, 90)] if rng.random() < 0.3 else bars[0]
    fill = [(count - n / division / 2, rng.choice([SNARE, TOM]), 90) for n in range(1, 2 * division + 1)]
    strokes = [
        (line + place, key, velocity)
        for n, line in enumerate(np.flatnonzero((piece.places == 0) & (piece.counts == count)).tolist())
        for place, key, velocity in bars[n % 2]
        + fill * (n % every == every - 1)
        + [(0, CRASH, 100)] * (n > 0 == n % every)
    ]
    at, keys, velocities = np.array(strokes).reshape(-1, 3).T
    return np.c_[np.repeat(piece.time(at)[:, None], 3, 1), DRUM + keys, velocities, np.zeros(len(at))]
