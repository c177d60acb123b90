"""Chord progressions: from the training corpora, from a small tonal grammar, and at random."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

from forehear.music.spelling import parse_key
from forehear.symbols import TYPES

UNKNOWN = -1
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
        "V V V V7 V7 V7 V7 V7 IV IV IV ii ii ii7 vi vi vii vii I6 II7 I7 VI7 III7 iii vii7 VII #i",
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
    "#i": (1, "dim", 4, "dim7", "0011", "ii ii IV"),
    "I7": (0, "7", 0, "7", "0013", "IV"),
    "II7": (2, "7", 2, "7", "01123", "V"),
    "III7": (4, "7", 3, "7", "0112", "vi"),
    "VI7": (9, "7", 0, "7", "0112", "ii ii IV"),
    "aug6": (8, "7", 8, "7", "0", "V I64"),
    "N": (5, "maj", 1, "maj", "1", "V V7 I64"),
}

# Stock progressions: swings between two chords, falling fifths, falling sixths, and cadences.
SCHEMATA = (
    *("V7 I V7 I", "V7 V7 I", "V I V I", "IV I V7 I", "vii I6 vii I", "ii V7 I", "IV vii iii vi ii V I"),
    *("VI7 ii V7 I", "I7 IV II7 V III7 vi", "V vi iii IV I", "IV I6 vii I V", "I6 ii I64 V7 I", "vi ii I64 V7 I"),
    *("I6 IV #iv I64 V7 I", "V I64 V I64 V", "V II7 V II7 V", "IV aug6 V"),
)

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
    key: int = UNKNOWN  # 12 * minor + tonic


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
    first = 0 if rng.random() < 0.4 else first
    columns = piece["root"], piece["type"], piece["pos"], piece["bar"], keys_of(piece)
    rows = list(zip(*columns, strict=True))[first : first + 65]
    chords, now, inverted = [], 0.0, rng.choice([0, 0.05, 0.2])
    for (root, kind, position, bar, key), after in zip(rows, [*rows[1:], rows[0]], strict=True):
        until = after[2] if after[2] > position else bar
        length = round(beats * until / bar) - round(beats * position / bar)
        # A lone root is `special` in the corpora, but as played it cannot be told from a bass note.
        if length <= 0 or kind == "NC" or (kind == "special" and (not jazz or rng.random() < 0.5)):
            continue
        inversion = rng.choice([1, 2]) if kind in ("maj", "min", "7") and rng.random() < inverted else 0
        chord = build(now, now + length, root, kind, rng.choice((JAZZ if jazz else PLAIN)[kind]), inversion)
        chords.append(replace(chord, key=key))
        now += length
    return _with_local_scales(chords, 1 if jazz else 4) if len(chords) > 4 else from_corpus(rng, path, beats, jazz=jazz)


def keys_of(piece: dict) -> list[int]:
    """Billboard gives a tonic for each chord and no mode, so that is the third most often heard above it."""
    if "tonic" not in piece:
        tonic, minor = parse_key(piece["key"]) if piece.get("key") else (UNKNOWN, False)
        return [UNKNOWN if minor is None else tonic + 12 * minor] * len(piece["root"])
    kinds = [
        kind for root, kind, tonic in zip(piece["root"], piece["type"], piece["tonic"], strict=True) if root == tonic
    ]
    minor = sum(kind.startswith("min") for kind in kinds) > len(kinds) / 2
    return [tonic + 12 * minor if kinds and tonic in range(12) else UNKNOWN for tonic in piece["tonic"]]


def _with_local_scales(chords: list[Harmony], reach: int) -> list[Harmony]:
    out = []
    for n, chord in enumerate(chords):
        near = [tone for other in [chord, *chords[max(n - reach, 0) : n + reach + 1]] for tone in other.tones[:4]]
        counts = [near.count(tone) for tone in range(12)]
        tonic = max(range(12), key=lambda tonic: sum(counts[(tonic + degree) % 12] for degree in MAJOR))
        out.append(with_scale(chord, tonic, MAJOR))
    return out


def in_key(chord: Harmony, key: int, *, melodic: bool = False) -> Harmony:
    degrees = MAJOR if key < 12 else (0, 2, 3, 5, 7, 9, 11) if melodic else MINOR
    return replace(with_scale(chord, key % 12, degrees), key=key)


def tonal(rng: Random, beats: int, *, hymn: bool) -> list[Harmony]:
    """Common-practice harmony, in phrases that may be repeated, and that move among related keys and come home."""
    key = home = rng.randrange(12) + 12 * (rng.random() < 0.3)
    chords: list[Harmony] = []
    restless = rng.choice([0.1, 0.25, 0.5])
    while len(chords) < 80:
        now, numerals = chords[-1].end if chords else 0.0, ["I" if rng.random() < 0.8 else "V7"]
        if chords and rng.random() < restless:
            shift, minor = rng.choice(RELATED_KEYS[key >= 12])
            key = home if key != home and rng.random() < 0.4 else (key + shift) % 12 + 12 * minor
            numerals = [rng.choice(["V7", "V7", "V", "ii", "IV", "vii", "vii7", "I6"])]
        phrase = _phrase(rng, numerals, key, now, beats, hymn)
        chords += phrase
        if not hymn and rng.random() < 0.35:
            moved = phrase[-1].end - now
            chords += [replace(chord, start=chord.start + moved, end=chord.end + moved) for chord in phrase]
    return chords


def _phrase(rng: Random, numerals: list[str], key: int, now: float, beats: int, hymn: bool) -> list[Harmony]:
    """Whole bars, which end on the tonic or the dominant."""
    if not hymn and rng.random() < 0.45:
        numerals += rng.choice(SCHEMATA).split()
    while len(numerals) < rng.randint(4, 12) or numerals[-1] not in ("I", "V"):
        following = rng.choice(GRAMMAR[numerals[-1]][-1].split())
        numerals.append("V" if hymn and following == "I64" and rng.random() < 0.7 else following)
    half = beats / 2 if beats == 4 else 1
    paces = [[beats], [beats, beats, 2 * beats], [half, beats], [half], [1, 1, half], [1, 1, 0.5], [1]]
    lengths, chords = [1] * 12 + [2, 2, 0.5] if hymn else rng.choice(paces), []
    pedal = rng.choice([0, 0, 7]) if not hymn and rng.random() < 0.12 else None
    for n, numeral in enumerate(numerals, 1):
        *spellings, basses, _ = GRAMMAR[numeral]
        degree, kind = spellings[2:] if key >= 12 else spellings[:2]
        if kind == "7" and rng.random() < (0.65 if hymn else 0.15 * (numeral != "I7")):
            kind = "maj"
        shape = {"dim7": (0, 3, 6, 9), "dim": (0, 3, 6)}.get(kind) or PLAIN[kind][0]
        length = rng.choice(lengths) if now % 1 == 0 else 0.5
        if numeral == "I64" or (n > 1 and numerals[n - 2] == "I64"):  # cadences quicken
            length = min(length, rng.choice([1, half, beats]))
        length = (
            beats - now % beats if n == len(numerals) else min(length, beats - now % beats + beats * (length > beats))
        )
        inversion = int(rng.choice(basses)) if n < len(numerals) - 1 or numeral == "I64" else 0
        chord = build(now, now + length, key + degree, kind.replace("dim7", "dim"), shape, inversion)
        if pedal is not None and n < len(numerals) - 2 and numeral in ("I", "I6", "IV", "V", "V7", "vii"):
            chord = replace(chord, bass=(key + pedal) % 12)
        chords.append(in_key(chord, key, melodic=numeral in ("V", "V7", "vii") and rng.random() < 0.6))
        now += length
    return chords


def loop(rng: Random, beats: int) -> list[Harmony]:
    """A few chords round and round: triads of one key, or power chords."""
    key, power = rng.randrange(12) + 12 * (rng.random() < 0.4), rng.random() < 0.3
    numerals = rng.sample(["I", *rng.sample(["IV", "V", "V7", "vi", "ii", "iii", "VII"], 3)], 4)
    numerals = ["I", *numerals[: rng.choice([0, 1, 2, 3, 3])]] if rng.random() < 0.7 else numerals
    turn, chords, length = [], [], rng.choice([2, beats, beats])
    for numeral in numerals:
        degree, kind = GRAMMAR[numeral][2:4] if key >= 12 else GRAMMAR[numeral][:2]
        turn.append((key + degree, "sus", (0, 7, 7)) if power else (key + degree, kind, PLAIN[kind][0]))
    for n in range(rng.choice([12, 24, 40])):
        chord = in_key(build(n * length, (n + 1) * length, *turn[n % len(turn)]), key)
        if n > 8 and rng.random() < 0.04:  # a shock
            kind = rng.choice(["maj", "min", "7"])
            chord = in_key(build(chord.start, chord.end, rng.randrange(12), kind, PLAIN[kind][0]), key)
        chords.append(replace(chord, key=UNKNOWN) if power else chord)
    return chords


RECOLOURED = {"maj": ["7", "7", "7", "maj6", "sus", "min"], "min": ["min7", "maj"], "sus": ["maj", "7"]}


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
        root = rng.randrange(12)
        if chords and chords[-1].type in RECOLOURED and rng.random() < 0.15:
            root, kind, inversion = chords[-1].root, rng.choice(RECOLOURED[chords[-1].type]), 0
            shape = PLAIN[kind][0]
        chords.append(build(now, now + length, root, kind, shape, inversion))
        now += length
    return _with_local_scales(chords, 0)
