"""Chord progressions: from the training corpora, from a small tonal grammar, and at random."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

from forehear.symbols import TYPES

MAJOR = (0, 2, 4, 5, 7, 9, 11)
MINOR = (0, 2, 3, 5, 7, 8, 10)

# Ways to spell each type, as semitones above the root. One that is listed twice is twice as likely.
PLAIN = {
    "7": [(0, 4, 7, 10)],
    "maj": [(0, 4, 7)] * 7 + [(0, 4, 7, 11)],
    "maj6": [(0, 4, 7, 9)],
    "min7": [(0, 3, 7, 10)],
    "min": [(0, 3, 7)],
    "dim": [(0, 3, 6), (0, 3, 6, 9)],
    "halfdim": [(0, 3, 6, 10)],
    "min#5": [(0, 3, 7, 8)],  # without its fifth it is a major chord over its third
    "aug": [(0, 4, 8)],
    "alt": [(0, 4, 8, 10)],
    "sus": [(0, 5, 7), (0, 5, 7), (0, 2, 7), (0, 7, 7), (0, 5, 7, 10), (0, 5, 7, 10, 2)],
    "special": [(0, 2, 5, 10), (0, 1, 5, 8), (0, 6, 10, 1)],
    "NC": [(0,)],
}
JAZZ = PLAIN | {
    "7": [
        (0, 4, 7, 10, *more) for more in [(), (), (2,), (2,), (2, 9), (2, 9), (9,), (1,), (1,), (3,), (1, 9), (2, 6)]
    ],
    "maj": [(0, 4, 7, 11, *more) for more in [(), (), (), (2,), (2,), (2,), (2, 6)]],
    "maj6": [(0, 4, 7, 9), (0, 4, 7, 9, 2)],
    "min7": [(0, 3, 7, 10, *more) for more in [(), (), (2,), (2,), (5,), (2, 5)]],
    "min": [(0, 3, 7), (0, 3, 7, 9), (0, 3, 7, 9, 2), (0, 3, 7, 11), (0, 3, 7, 2)],
    "dim": [(0, 3, 6, 9)],
    "halfdim": [(0, 3, 6, 10), (0, 3, 6, 10), (0, 3, 6, 10, 5)],
    "aug": [(0, 4, 8), (0, 4, 8, 11)],
    "alt": [(0, 4, 8, 10, *more) for more in [(), (3,), (1,), (2,)]],
    "sus": [(0, 5, 7, 10), (0, 5, 7, 10, 2), (0, 5, 7, 10, 2, 9)],
}

# Numeral: degree and type in major, the same in minor, the tones that may be in the bass, and what may follow.
GRAMMAR = {
    "I": (
        0,
        "maj",
        0,
        "min",
        "000001",
        "V V V V7 V7 V7 V7 IV IV IV ii ii ii7 vi vi vii vii I6 II7 I7 VI7 III7 iii vii7 VII",
    ),
    "I6": (0, "maj", 0, "min", "1", "IV IV ii ii ii7 V V7 V7 vii I"),
    "I64": (0, "maj", 0, "min", "2", "V V7 V7"),
    "ii": (2, "min", 2, "dim", "0111", "V V V7 V7 I64 I64 vii #iv I6"),
    "ii7": (2, "min7", 2, "halfdim", "0111", "V V V V7 I64"),
    "iii": (4, "min", 3, "maj", "0001", "vi IV IV ii VII"),
    "IV": (5, "maj", 5, "min", "00012", "V V V7 V7 I I I6 I64 ii vii #iv II7"),
    "V": (7, "maj", 7, "maj", "0001", "I I I I I I6 vi V7 V7 I64 II7 IV"),
    "V7": (7, "7", 7, "7", "00001123", "I I I I I I I6 I6 vi"),
    "vi": (9, "min", 8, "maj", "00001", "ii ii IV IV V V7 II7 ii7 iii I6 aug6 N"),
    "vii": (11, "dim", 11, "dim", "0111", "I I I6"),
    "vii7": (11, "dim7", 11, "dim7", "0012", "I I I6 V7"),
    "VII": (7, "maj", 10, "maj", "0001", "iii iii I"),
    "#iv": (6, "dim7", 6, "dim7", "0", "V I64"),
    "I7": (0, "7", 0, "7", "0013", "IV"),
    "II7": (2, "7", 2, "7", "01123", "V"),
    "III7": (4, "7", 3, "7", "0112", "vi"),
    "VI7": (9, "7", 0, "7", "0112", "ii ii IV"),
    "aug6": (8, "7", 8, "7", "0", "V I64"),
    "N": (5, "maj", 1, "maj", "1", "V V7 I64"),
}

# From a major key and from a minor one: semitones to the new tonic, and whether the new key is minor.
RELATED_KEYS = (
    [(7, False), (7, False), (5, False), (5, False), (9, True), (2, True)],
    [(3, False), (3, False), (7, True), (5, True), (10, False)],
)


@dataclass(frozen=True)
class Harmony:
    start: float  # beats
    end: float
    root: int
    type: str
    tones: tuple[int, ...]  # pitch classes: root, third, fifth, then any others
    bass: int
    scale: tuple[int, ...] = ()


def build(start: float, end: float, root: int, kind: str, shape: tuple[int, ...], inversion: int = 0) -> Harmony:
    tones = tuple((root + interval) % 12 for interval in shape)
    return Harmony(start, end, root % 12, kind, tones, tones[inversion % len(tones)])


def with_scale(harmony: Harmony, tonic: int, degrees: tuple[int, ...]) -> Harmony:
    """The key's scale, with each chromatic chord tone in place of the degree that it alters."""
    key = {(tonic + degree) % 12 for degree in degrees}
    scale = set(key)
    for place, tone in enumerate(harmony.tones):
        if tone not in key:
            raised = (tone - harmony.root) % 12 in (4, 7, 11, 2, 9) or (place == 0 and harmony.type == "dim")
            scale.discard((tone + (-1 if raised else 1)) % 12)
    return replace(harmony, scale=tuple(sorted(scale.union(harmony.tones))))


@cache
def _corpus(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def from_corpus(rng: Random, path: Path, beats: int, *, jazz: bool) -> list[Harmony]:
    """Part of a piece, with its bars stretched to `beats`."""
    piece = rng.choice(_corpus(path))
    first = rng.randrange(max(len(piece["root"]) - 40, 1))
    rows = list(zip(piece["root"], piece["type"], piece["pos"], piece["bar"], strict=True))[first : first + 49]
    chords, now, inverted = [], 0.0, rng.choice([0, 0.05, 0.2])
    for (root, kind, position, bar), after in zip(rows, [*rows[1:], rows[0]], strict=True):
        until = after[2] if after[2] > position else bar
        length = round(beats * until / bar) - round(beats * position / bar)
        # A lone root is `special` in the corpora, but as played it cannot be told from a bass note.
        if length <= 0 or kind == "NC" or (kind == "special" and (not jazz or rng.random() < 0.5)):
            continue
        inversion = rng.choice([1, 2]) if kind in ("maj", "min", "7") and rng.random() < inverted else 0
        chords.append(build(now, now + length, root, kind, rng.choice((JAZZ if jazz else PLAIN)[kind]), inversion))
        now += length
    return _with_local_scales(chords, 1 if jazz else 4) if len(chords) > 4 else from_corpus(rng, path, beats, jazz=jazz)


def _with_local_scales(chords: list[Harmony], reach: int) -> list[Harmony]:
    out = []
    for n, chord in enumerate(chords):
        near = [tone for other in [chord, *chords[max(n - reach, 0) : n + reach + 1]] for tone in other.tones[:4]]
        counts = [near.count(tone) for tone in range(12)]
        tonic = max(range(12), key=lambda tonic: sum(counts[(tonic + degree) % 12] for degree in MAJOR))
        out.append(with_scale(chord, tonic, MAJOR))
    return out


def tonal(rng: Random, beats: int, *, hymn: bool) -> list[Harmony]:
    """Common-practice harmony that moves among related keys."""
    tonic, minor, numeral = rng.randrange(12), rng.random() < 0.3, "I"
    chords, now, lengths = [], 0.0, [1.0]
    for n in range(60):
        if n % 6 == 0:
            half = beats / 2 if beats == 4 else 1
            paces = [[beats], [beats, beats, 2 * beats], [half, beats], [half], [1, 1, half], [1, 1, 0.5]]
            lengths = [1] * 12 + [2, 2, 0.5] if hymn else rng.choice(paces)
        if numeral == "I" and n and rng.random() < 0.2:
            shift, minor = rng.choice(RELATED_KEYS[minor])
            tonic, numeral = tonic + shift, rng.choice(["V7", "V", "ii", "IV", "vii"])
        *spellings, basses, following = GRAMMAR[numeral]
        degree, kind = spellings[2:] if minor else spellings[:2]
        if hymn and kind == "7" and rng.random() < 0.65:
            kind = "maj"
        shape = {"dim7": (0, 3, 6, 9), "dim": (0, 3, 6)}.get(kind) or PLAIN[kind][0]
        length = rng.choice(lengths) if now % 1 == 0 else 0.5
        if length <= beats:
            length = min(length, beats - now % beats)
        chord = build(now, now + length, tonic + degree, kind.replace("dim7", "dim"), shape, int(rng.choice(basses)))
        degrees = (0, 2, 3, 5, 7, 9, 11) if numeral in ("V", "V7", "vii") and rng.random() < 0.6 else MINOR
        chords.append(with_scale(chord, tonic, degrees if minor else MAJOR))
        now, numeral = now + length, rng.choice(following.split())
        if hymn and numeral == "I64" and rng.random() < 0.7:
            numeral = "V"
    return chords


def at_random(rng: Random, beats: int) -> list[Harmony]:
    """Chords that follow no rule, as someone trying them out might play."""
    kinds = [*TYPES, *TYPES[:-1], *["maj", "min", "7", "min7"] * rng.choice([0, 2, 8])]
    chords, now, rich = [], 0.0, rng.choice([0, 0.3, 0.8])
    for _ in range(rng.choice([6, 16, 40])):
        kind, length = rng.choice(kinds), rng.choice([1, 2, beats, beats])
        shape = rng.choice((JAZZ if rng.random() < rich else PLAIN)[kind])
        inversion = (
            rng.choice([0, 0, 0, 0, 1, 2, 3]) if kind in ("maj", "min", "7") and len(shape) == 3 + (kind == "7") else 0
        )
        chords.append(build(now, now + length, rng.randrange(12), kind, shape, inversion))
        now += length
    return _with_local_scales(chords, 0)
