"""What the beat is learned from: pieces of every kind, each played anew whenever it is drawn."""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from numpy.random import Generator

from forehear.adapters.beat.features import DRUM
from scripts.data.pulse import classical, drums, expression, plain, sets, songs
from scripts.data.pulse.piece import KEY, START, STOP, VELOCITY, Piece, barred
from scripts.data.textures import performance

# How often each kind is drawn.
KINDS = {
    **{"pop909": 28, "groove": 5, "weimar": 10, "lieder": 6, "vienna4x22": 2.5},
    **{"classical": 27, "song": 7, "texture": 6, "plain": 8, "tune": 2.5, "free": 2.5},
}
SETS = ("pop909", "groove", "weimar", "lieder", "vienna4x22")
STYLES = {"pop": 5, "jazz": 3, "hymn": 1.5, "band": 1, "classical": 1.5}
PERIODS = 0.175, 2.4  # seconds, within which a piece's beat is kept


def texture(rng: Random, data: Path) -> Piece:
    """One of the textures from which chords are learned."""
    played = performance.compose(rng, rng.choices(list(STYLES), list(STYLES.values()))[0], data)
    notes = np.array([(n.start, n.end, n.end, min(n.pitch, DRUM - 1), n.velocity, n.melody) for n in played.notes])
    changes = np.interp([chord[0] for chord in played.chords], played.beats, np.arange(len(played.beats)))
    piece = barred(notes, played.beats, played.downbeats, changes=changes)
    return piece if len(piece.downbeats) > 3 else texture(rng, data)


def shelves(data: Path, size: int, *, kept_back: bool = False) -> dict[str, list[Piece]]:
    """Pieces of each kind. `size` is the number of made-up movements, and the most of each real set."""
    rng = Random(int(kept_back))
    tunes = sets.tunes(data, "lieder") + sets.tunes(data, "open_hymnal")[::2]
    return {name: sets.timed(data, name, kept_back=kept_back, most=size) for name in SETS} | {
        "classical": [classical.compose(rng) for _ in range(size)],
        "song": [songs.song(rng, rng.choice(tunes)) for _ in range(size // 3 + 1)],
        "texture": [texture(rng, data) for _ in range(size // 4 + 1)],
        "plain": [plain.compose(rng) for _ in range(size // 3 + 1)],
    }


def _any(rng: Generator, pieces: list[Piece]) -> Piece:
    return pieces[rng.integers(len(pieces))]


def _excerpt(rng: Generator, piece: Piece, seconds: float) -> Piece:
    """From the beginning or from anywhere, as far as the beats are marked."""
    starts = piece.notes[:, START]
    first, last = max(starts.min(), piece.beats[0] - 1), min(starts.max(), piece.beats[-1])
    if rng.random() < 0.55 and last - first > seconds / 2:
        first = rng.uniform(first, last - seconds / 2)
        first = piece.beats[np.searchsorted(piece.beats, first)] - 0.04 if rng.random() < 0.5 else first
    return piece.only((starts >= first) & (starts <= min(first + seconds, last)))


def _played(rng: Generator, piece: Piece) -> Piece:
    """Slow music is as a rule played more freely. Now and then it comes straight from a sequencer."""
    if rng.random() < 0.08:
        return piece
    looseness = min(rng.lognormal(np.log(0.5 if piece.strict else 0.85), 0.5) * (piece.period / 0.7) ** 0.25, 2.5)
    piece = expression.with_touch(rng, expression.with_rubato(rng, piece, looseness))
    piece = expression.with_hands(rng, piece, looseness)
    return expression.with_pedal(rng, piece) if rng.random() < (0.4 if piece.strict else 0.8) else piece


def _popular(rng: Generator, piece: Piece, shelves: dict[str, list[Piece]]) -> Piece:
    """Perhaps with drums, with swing, or by a player who has no click."""
    if rng.random() < 0.15 and len(piece.downbeats):
        drummer = _any(rng, shelves["groove"])
        fits = abs(np.log(drummer.period / piece.period)) < 0.4 and np.median(drummer.counts) == np.median(piece.counts)
        added = drums.borrowed(piece, drummer) if fits else drums.pattern(rng, piece)
        added = added[
            (added[:, START] > piece.notes[:, START].min() - 4) & (added[:, START] < piece.notes[:, START].max())
        ]
        piece = replace(piece, notes=added) if rng.random() < 0.2 and len(added) > 50 else piece.plus(added)
    if rng.random() < 0.07 and piece.division == 2:
        piece = expression.swung(rng, piece)
    if rng.random() < 0.35:
        looseness = rng.uniform(0.05, 0.7)
        piece = expression.with_hands(rng, expression.with_rubato(rng, piece, looseness), looseness)
    return piece


def _varied(rng: Generator, piece: Piece, kind: str) -> Piece:
    """In another key, with another touch, and for real drummers on another kit."""
    notes = piece.notes.copy()
    pitched = notes[:, KEY] < DRUM
    notes[pitched, KEY] = np.clip(notes[pitched, KEY] + rng.integers(-6, 7), 0, DRUM - 1)
    mean, contrast = notes[:, VELOCITY].mean(), rng.choice([0, 0.6, 1, 1, 1, 1, 1, 1, 1.3, 1.3])
    notes[:, VELOCITY] = mean + rng.normal(0, 8) + (notes[:, VELOCITY] - mean) * contrast
    if kind == "weimar":
        notes[:, VELOCITY] += rng.normal(0, 8, len(notes)) * (rng.random() < 0.25)
        notes[:, :KEY] += rng.normal(0, 0.006, (len(notes), 1))
        notes[:, KEY] = np.clip(130 - notes[:, KEY], 20, 110) if rng.random() < 0.15 else notes[:, KEY]
    if kind == "groove":
        for old, new in (42, 51), (51, 42), (22, 42), (38, 37), (44, 42), (36, 43):
            notes[notes[:, KEY] == DRUM + old, KEY] = DRUM + (new if rng.random() < 0.12 else old)
        lost = notes[:, KEY] == rng.choice(notes[:, KEY]) * (rng.random() < 0.3)
        notes = notes[~lost] if lost.mean() < 0.6 else notes
    if rng.random() < 0.1:
        notes[:, STOP] = notes[:, STOP - 1]
    return replace(piece, notes=notes)


def draw(rng: Generator, shelves: dict[str, list[Piece]], kind: str | None = None, seconds: float = 45) -> Piece:
    kind = kind or rng.choice(list(KINDS), p=np.array(list(KINDS.values())) / sum(KINDS.values()))
    source = {"tune": ["song", "pop909"], "free": ["texture", "classical", "weimar", "pop909", "plain"]}.get(
        kind, [kind]
    )
    piece = _any(rng, shelves[name := rng.choice(source)])
    rate = np.exp(
        rng.normal(*{"lieder": (-0.25, 0.22), "groove": (0, 0.14), "pop909": (-0.02, 0.1)}.get(name, (0, 0.1)))
    )
    rate = np.clip(rate * piece.period, *PERIODS) / piece.period
    piece = _excerpt(rng, piece.warped(lambda t: t * rate), seconds)
    if len(piece.notes) < 40 or np.ptp(piece.notes[:, START]) < 5:
        return draw(rng, shelves, kind, seconds * 1.2)
    if name == "plain" and rng.random() < 0.4:
        piece = _popular(rng, expression.with_touch(rng, piece), shelves)
    elif name in ("classical", "song", "lieder", "plain"):
        piece = _played(rng, piece)
    elif name in ("pop909", "texture"):
        piece = _popular(
            rng, expression.quantised(piece) if name == "texture" and rng.random() < 0.45 else piece, shelves
        )
    elif name != "vienna4x22" and rng.random() < 0.1:
        piece = expression.with_rubato(rng, piece, 0.2)
    if rng.random() < 0.1:
        piece = expression.with_tempo_change(rng, piece)
    pitched = (piece.notes[:, KEY] < DRUM).sum() >= 40
    piece = _varied(rng, expression.single_line(piece) if kind == "tune" and pitched else piece, kind)
    if kind == "free":
        piece = expression.in_free_time(rng, piece)
    if pitched and len(piece.notes) > 20 and rng.random() < (0.4 if kind == "tune" else 0.12):
        piece = expression.from_sound(rng, piece, solo=kind in ("tune", "weimar"))
    return piece
