"""How a written piece may be played, and how it may then be heard."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from forehear.adapters.beat.features import DRUM
from scripts.data.pulse.piece import END, KEY, MELODY, START, STOP, VELOCITY, Piece

FINEST = 48  # places in a beat at which written notes are told apart


def wander(rng: Generator, at: np.ndarray, span: float) -> np.ndarray:
    """A random curve of unit spread that forgets itself over `span`."""
    knots = 3 * (at - at.min()) / span
    curve = lfilter([0.71], [1, -0.7], rng.normal(size=int(knots.max()) + 10))[8:]
    return np.interp(knots, np.arange(len(curve)), curve)


def _strengths(piece: Piece, at: np.ndarray) -> np.ndarray:
    """1 on a downbeat, a half on another beat, and 0 between."""
    beat = np.clip(at.round().astype(int), 0, len(piece.beats) - 1)
    return (abs(at - at.round()) < 0.03) * np.where(piece.places[beat] == 0, 1, 0.5)


def _phrases(rng: Generator, piece: Piece, first: float, last: float) -> np.ndarray:
    lines = np.flatnonzero(piece.places == 0)[:: rng.choice([2, 4, 4, 8]) * (1 + 3 * (piece.counts.max() == 0))]
    return np.unique(np.r_[first - 1, piece.phrases if len(piece.phrases) else lines, last + 1])


def with_rubato(rng: Generator, piece: Piece, looseness: float) -> Piece:
    """At a `looseness` of 1, half of the beats differ from the one before by over 5%; Vienna 4x22 has 6% to 15%.

    The tempo drifts, arches over each phrase and slows at its end (Todd 1985). Single notes are uneven, strong beats
    are held back, and long notes and rests are counted loosely.
    """
    onsets = np.unique((piece.position(piece.notes[:, START]) * FINEST).round()) / FINEST
    at = np.unique(np.r_[onsets, np.arange(np.floor(onsets[0]) - 1, onsets[-1] + 3)])
    middles, written, count = (at[1:] + at[:-1]) / 2, piece.time(at), len(at) - 1
    phrases = _phrases(rng, piece, at[0], at[-1])
    phrase = np.searchsorted(phrases, middles) - 1
    gone, left = middles - phrases[phrase], phrases[phrase + 1] - middles
    depth = rng.exponential(1, len(phrases))[phrase]
    stretch = 0.04 * wander(rng, middles, rng.uniform(6, 30)) + rng.uniform(0.015, 0.05) * wander(rng, written[1:], 1.0)
    stretch += rng.uniform(0, 0.08) * depth * ((left - gone) / (left + gone)) ** 2
    stretch += rng.uniform(0.03, 0.2) * depth * np.exp(-left * piece.period / rng.uniform(0.3, 1.2))
    beat = np.clip(middles.astype(int), 0, len(piece.beats) - 1)
    stretch += rng.normal(0, 0.025, 4)[piece.places[beat] % 4] + rng.normal(0, 0.03, 12)[(middles % 1 * 12).astype(int)]
    gap = np.clip(np.searchsorted(onsets, middles), 1, len(onsets) - 1)
    long = np.minimum(np.log1p(np.diff(onsets) / np.median(np.diff(onsets)) / 2)[gap - 1], 2)
    stretch += (rng.normal(0, 0.07, len(onsets))[gap] + rng.normal(0, 0.03)) * long + rng.normal(0, 0.03, count)
    lengths = np.diff(written) * np.exp(looseness * stretch)
    strength = _strengths(piece, at[1:])
    held_back = (rng.random(count) < 0.01 + rng.uniform(0, 0.25) * strength) * rng.exponential(0.06, count)
    lengths += looseness * (held_back + rng.uniform(0, 0.02) * strength) * min(piece.period + 0.3, 1.3)
    fermatas = (left < 0.6) & (strength > 0) & (rng.random(count) < 0.04 * looseness)
    times = written[0] + np.r_[0, np.cumsum(lengths + fermatas * rng.exponential(0.7, count))]
    return _retimed(piece, written, times)


def _retimed(piece: Piece, old: np.ndarray, new: np.ndarray) -> Piece:
    return piece.warped(lambda t: t + np.interp(t, old, new - old))


def quantised(piece: Piece) -> Piece:
    """As from a sequencer."""
    notes, period = piece.notes.copy(), piece.period
    notes[:, :KEY] = period * piece.position(notes[:, :KEY])
    notes[:, :KEY] += (period * (notes[:, START] / period * 12).round() / 12 - notes[:, START])[:, None]
    return replace(piece, notes=notes, beats=period * np.arange(len(piece.beats)))


def with_tempo_change(rng: Generator, piece: Piece) -> Piece:
    """A new tempo somewhere, at once or by degrees."""
    centre = piece.position(rng.choice(piece.notes[:, START]))
    ramp = np.clip((np.arange(len(piece.beats) - 1) - centre) / rng.choice([0.1, 0.1, 4, 8, 24]), 0, 1)
    lengths = np.diff(piece.beats) * np.exp(ramp * rng.uniform(-0.35, 0.35))
    return _retimed(piece, piece.beats, piece.beats[0] + np.r_[0, np.cumsum(lengths)])


def swung(rng: Generator, piece: Piece) -> Piece:
    """Its quavers, or at a slow tempo its semiquavers."""
    parts, ratio = 1 + (piece.period > 0.65), rng.uniform(0.58, 0.7)
    at = piece.position(piece.notes[:, :KEY]) * parts
    times = piece.time((np.floor(at) + np.interp(at % 1, [0, 0.5, 1], [0, ratio, 1])) / parts)
    return replace(piece, notes=np.c_[times, piece.notes[:, KEY:]], division=3 if parts == 1 else 2)


def with_touch(rng: Generator, piece: Piece) -> Piece:
    """Dynamics, voicing and articulation for a piece that has none."""
    notes = piece.notes.copy()
    start, end, _, key, velocity, melody = notes.T
    at, count = piece.position(start), len(notes)
    length = np.maximum(end - start, 0.03)
    velocity[:] = rng.uniform(45, 75) + (velocity - velocity.mean()) + rng.uniform(3, 12) * wander(rng, start, 6)
    velocity += (
        rng.uniform(0, 18) * melody + rng.uniform(0.1, 0.5) * (key - 64) + rng.normal(0, rng.uniform(3, 8), count)
    )
    velocity += rng.uniform(-2, 8) * _strengths(piece, at) + rng.uniform(0, 4) * np.log2(np.minimum(length, 1) / 0.25)
    velocity += (rng.random(int(at.max() * 2) + 99) < 0.03)[(at * 2).round().astype(int)] * 20
    detached = np.where(melody, wander(rng, start, 4), wander(rng, start, 6)) + rng.normal(-0.4, 0.7) > 0.3
    short = np.where(length < rng.uniform(0.3, 0.7), np.minimum(0.6 * length, rng.uniform(0.06, 0.16)), 0.75 * length)
    length = np.where(detached, short, length * rng.uniform(0.85, 1) + rng.uniform(-0.01, 0.05))
    end[:] = start + np.maximum(length * rng.lognormal(0, 0.15, count) + rng.normal(0, 0.015, count), 0.03)
    notes[:, STOP] = end
    return replace(piece, notes=notes)


def with_pedal(rng: Generator, piece: Piece) -> Piece:
    """Changed just after the harmony or the beat, in some passages or in all."""
    lines = np.arange(len(piece.beats), dtype=float)
    if len(piece.changes) and rng.random() < 0.8:
        lines = np.unique(
            np.r_[piece.changes, lines[(piece.places == 0) | (rng.random(len(lines)) < rng.random() ** 3)]]
        )
    times = np.sort(piece.time(lines) + rng.uniform(-0.02, 0.1) + rng.normal(0, 0.025, len(lines)))
    used = wander(rng, times, 8) + rng.normal(0, 0.7, len(times)) < rng.uniform(-1, 2.5)
    ups = np.r_[times[:-1] + np.diff(times) * np.where(rng.random(len(times) - 1) < rng.uniform(0.3, 1.5), 1, 0.6), 0]
    notes = piece.notes.copy()
    press = np.searchsorted(times, notes[:, END] - rng.uniform(0.08, 0.2)) - 1
    notes[:, STOP] = np.maximum(notes[:, END], ups[press] * used[press])
    return replace(piece, notes=notes)


def with_hands(rng: Generator, piece: Piece, looseness: float) -> Piece:
    """Notes that are not quite together, a melody that leads, chords that are rolled, and a few slips."""
    notes, count = piece.notes.copy(), len(piece.notes)
    moments, moment, sizes = np.unique((notes[:, START] * 200).round(), return_inverse=True, return_counts=True)
    shift = rng.normal(0, rng.uniform(0.003, 0.011), count) + rng.normal(0, rng.uniform(0, 0.012), len(moments))[moment]
    shift -= rng.uniform(0, 0.02) * (notes[:, MELODY] - 0.5) * (sizes[moment] > 1)
    shift += notes[:, MELODY] * looseness * rng.uniform(0, 0.02) * wander(rng, notes[:, START], 1.0)
    rolled = (sizes > 2) & (rng.random(len(moments)) < 0.15 * looseness * rng.random() ** 3)
    shift += rolled[moment] * (notes[:, KEY] < DRUM) * (notes[:, KEY] - 66) * rng.uniform(0.002, 0.006)
    notes[:, :KEY] += shift[:, None]
    slips = notes[rng.random(count) < 0.03 * rng.random() ** 2].copy()
    slips[:, KEY] += rng.choice([-1, 1], len(slips))
    slips[:, :KEY] = slips[:, :1] + rng.normal(0, 0.03, (len(slips), 1)) + [0, 0.04, 0.04]
    slips[:, VELOCITY] *= 0.6
    return replace(piece, notes=np.r_[notes[rng.random(count) > 0.03 * rng.random() ** 2], slips])


def single_line(piece: Piece) -> Piece:
    """The marked melody, or else the notes that are the highest as they start."""
    notes = piece.notes[piece.notes[:, KEY] < DRUM]
    notes = (
        notes[notes[:, MELODY] > 0] if notes[:, MELODY].sum() > 20 else notes[notes[:, KEY] >= np.median(notes[:, KEY])]
    )
    notes = notes[np.lexsort((-notes[:, KEY], (notes[:, START] * 20).round()))]
    notes = notes[np.r_[True, np.diff(notes[:, START]) > 0.05]]
    notes[:, END] = notes[:, STOP] = np.minimum(notes[:, END], np.r_[notes[1:, START], np.inf])
    return replace(piece, notes=notes)


def from_sound(rng: Generator, piece: Piece, *, solo: bool = False) -> Piece:
    """As a transcriber might report it: late, with no pedal or drums, notes missed, and partials taken for notes."""
    notes = piece.notes[piece.notes[:, KEY] < DRUM]
    count, longest = len(notes), rng.choice([0.2, 0.4, 1, 3, 3])
    lengths = np.clip((notes[:, STOP] - notes[:, START]) * rng.lognormal(0, 0.35, count), 0.07, longest)
    notes[:, START] += rng.normal(0, rng.uniform(0.004, 0.025 if solo else 0.012), count)
    notes[:, END] = notes[:, STOP] = notes[:, START] + lengths
    notes[:, VELOCITY] += rng.normal(0, 7, count) + rng.normal(0, 10)
    ghosts = notes[rng.random(count) < rng.uniform(0, 0.1 if solo else 0.2)]
    ghosts[:, KEY] = np.minimum(
        ghosts[:, KEY] + rng.choice([1, -1] if solo else [12, 12, 19, 24, -12, 0], len(ghosts)), 127
    )
    stray = rng.random(len(ghosts)) < (1 if solo else 0.2)
    ghosts[:, :KEY] += (rng.normal(0.005, 0.012, len(ghosts)) + stray * rng.uniform(0.08, 0.4, len(ghosts)))[:, None]
    ghosts[:, VELOCITY] *= 0.75
    heard = replace(
        piece, notes=np.r_[notes[rng.random(count) > rng.uniform(0, 0.12 if solo else 0.3)], ghosts], late=True
    )
    return (
        single_line(replace(heard, notes=np.c_[heard.notes[:, :MELODY], np.ones(len(heard.notes))])) if solo else heard
    )


def in_free_time(rng: Generator, piece: Piece) -> Piece:
    """The same notes in the same order, at intervals that owe nothing to the beats."""
    old = np.unique((piece.notes[:, START] * 20).round()) / 20
    lengths = rng.lognormal(0, rng.uniform(0.35, 0.9), len(old)) * np.exp(0.4 * wander(rng, old, 3))
    new = old[0] + np.cumsum(np.minimum(lengths * np.exp(rng.uniform(np.log(0.15), np.log(1.5))), 6))
    notes = _retimed(piece, np.ravel([old - 0.024, old + 0.024], "F"), np.ravel([new - 0.01, new + 0.01], "F")).notes
    beats = old[0] - 2 + np.cumsum(rng.uniform(0.4, 1.2) * rng.lognormal(0, 0.2, int(3 * (new[-1] - old[0])) + 20))
    return Piece(notes, beats, *np.zeros((2, len(beats)), int), free=True)
