"""Small corpora made by rule, for tests that must run without any data."""

import numpy as np

from forehear.piece import Piece
from forehear.signals import Key
from forehear.symbols import chord_index

PHRASES = [
    [(2, "min7"), (7, "7"), (0, "maj"), (0, "maj")],
    [(0, "maj"), (9, "min7"), (2, "min7"), (7, "7")],
    [(5, "maj"), (5, "min"), (0, "maj"), (-1, "NC")],
]
SCALE = [0, 2, 4, 5, 7, 9, 11, 12]


def charts(count, seed=0):
    random, pieces = np.random.default_rng(seed), []
    for n in range(count):
        tonic = int(random.integers(12))
        chords = [chord for k in random.integers(len(PHRASES), size=6) for chord in PHRASES[k]]
        symbols = np.array([chord_index((root + tonic) % 12, kind) for root, kind in chords])
        onsets = np.arange(len(symbols), dtype=float)
        pieces.append(Piece(f"chart{n}", "chords", symbols, onsets, onsets + 1, 2 * onsets % 4, 0 * onsets + 4, 0.5))
    return pieces


def tunes(count, seed=0):
    random, pieces = np.random.default_rng(seed), []
    for n in range(count):
        tonic = int(random.integers(58, 66))
        steps = np.abs(np.cumsum(random.choice([-1, -1, 1, 1, 2], 32)) % 14 - 7)
        lengths = np.tile([1.0, 0.5, 0.5, 2.0], 8)
        beats = np.cumsum(lengths) - lengths
        times = beats / 2, (beats + lengths) / 2, beats % 4, 0 * beats + 4
        pieces.append(Piece(f"tune{n}", "melody", tonic + np.array(SCALE)[steps], *times, 0.5, Key(tonic % 12, False)))
    return pieces
