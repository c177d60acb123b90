"""A piece as arrays, which are quick enough to play afresh each time that it is learned from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from forehear.adapters.beat.features import DAMPED, DRUM, LIFTED
from forehear.signals import Drum, KeyDown, KeyUp

# The columns of `notes`. The finger leaves at `END`, and the pedal may hold the note until `STOP`.
START, END, STOP, KEY, VELOCITY, MELODY = range(6)


@dataclass(frozen=True)
class Piece:
    notes: np.ndarray
    beats: np.ndarray  # seconds
    places: np.ndarray  # of each beat in its bar, from 0
    counts: np.ndarray  # for each beat, how many its bar has; 0 where that is not known
    division: int = 0  # of a beat, where known
    changes: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of harmony, in beats
    phrases: np.ndarray = field(default_factory=lambda: np.zeros(0))  # their starts, in beats
    strict: bool = False  # of a kind that is played with little rubato or pedal
    late: bool = False  # heard from sound
    free: bool = False  # its beats have nothing to do with its notes

    @classmethod
    def written(cls, rows: Sequence, count: int, period: float, **facts) -> "Piece":
        """From rows of start and end in beats, key, velocity and whether it is the melody. A bar starts at 0."""
        notes = np.array(rows, float)[:, [0, 1, 1, 2, 3, 4]]
        numbers = np.arange(np.ceil(notes[:, END].max()) + 2)
        notes[:, :KEY] *= period
        return cls(notes, numbers * period, numbers.astype(int) % count, np.full(len(numbers), count), **facts)

    @property
    def period(self) -> float:
        return float(np.median(np.diff(self.beats)))

    @property
    def downbeats(self) -> np.ndarray:
        return self.beats[(self.places == 0) & (self.counts > 0)]

    def position(self, times: np.ndarray) -> np.ndarray:
        """In beats."""
        return _along(times, self.beats, np.arange(len(self.beats)))

    def time(self, positions: np.ndarray) -> np.ndarray:
        return _along(positions, np.arange(len(self.beats)), self.beats)

    def warped(self, warp: Callable[[np.ndarray], np.ndarray]) -> "Piece":
        return replace(self, notes=np.c_[warp(self.notes[:, :KEY]), self.notes[:, KEY:]], beats=warp(self.beats))

    def only(self, kept: np.ndarray) -> "Piece":
        return replace(self, notes=self.notes[kept])

    def plus(self, notes: np.ndarray) -> "Piece":
        return replace(self, notes=np.r_[self.notes, notes])

    def events(self) -> np.ndarray:
        """Rows of time, key and velocity in order of time, as the tracker's features take them."""
        notes = self.notes[np.lexsort((self.notes[:, START], self.notes[:, KEY]))]
        start, end, stop, key, velocity, _ = notes.T
        again = np.r_[np.where(key[1:] == key[:-1], start[1:], np.inf), np.inf]
        kept = (again > start + 0.01) & (key >= 0)
        stop = np.minimum(np.maximum(stop, np.maximum(end, start + 0.005)), again - 1e-4)
        keys, pedalled = kept & (key < DRUM), (end < stop) & (end > start)
        rows = np.r_[
            np.c_[start, key, np.clip(velocity.round(), 1, 127)][kept],
            np.c_[end, key, np.full(len(key), LIFTED)][keys & pedalled],
            np.c_[stop, key, np.full(len(key), DAMPED)][keys],
        ]
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def signals(self, delay: float = 0.145) -> list:
        """As they would reach the tracker. Only notes that are `late` have the `delay`."""
        out: list = []
        for t, key, velocity in self.events().tolist():
            times, key, velocity = (t, t + delay * self.late), int(key), int(velocity)
            if key >= DRUM:
                out.append(Drum(*times, key - DRUM, velocity))
            else:
                out.append(
                    KeyDown(*times, key, velocity) if velocity > 0 else KeyUp(*times, key, 0, velocity == LIFTED)
                )
        return out


def _along(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolation that goes straight on beyond both ends."""
    slopes = np.diff(values)[[0, -1]] / np.diff(knots)[[0, -1]]
    beyond = np.minimum(x - knots[0], 0) * slopes[0] + np.maximum(x - knots[-1], 0) * slopes[1]
    return np.interp(x, knots, values) + beyond


def barred(notes: np.ndarray, beats: Sequence[float], downbeats: Sequence[float], **facts) -> Piece:
    """With places and counts worked out from the downbeats, and the division from where the notes fall."""
    beats = np.array(beats)
    places, counts = np.zeros((2, len(beats)), int)
    lines = np.searchsorted(beats, np.array(downbeats) - 0.005)
    for first, last in pairwise(lines):
        places[first:last], counts[first:last] = np.arange(last - first), last - first
    piece = Piece(notes, beats, places, counts, **facts)
    phases = piece.position(notes[:, START])[:, None] % 1
    halves, thirds = ((abs(phases - np.array(each)) < 0.045).sum() for each in ([1 / 4, 1 / 2, 3 / 4], [1 / 3, 2 / 3]))
    return replace(
        piece, division=piece.division or (3 if thirds > 1.2 * halves else 2 if halves > 1.5 * thirds else 0)
    )
