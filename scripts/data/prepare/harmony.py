"""What the sources of chords share: the fields of a chart, and names for sets of pitches."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from forehear.music.spelling import parse_chord
from forehear.symbols import ROOTS
from scripts.data.prepare.layout import Record

# In the syntax of Harte et al. 2005.
QUALITIES = {
    **{"maj": (4, 7), "min": (3, 7), "dim": (3, 6), "aug": (4, 8), "sus2": (2, 7), "sus4": (5, 7)},
    **{"7": (4, 7, 10), "maj7": (4, 7, 11), "min7": (3, 7, 10), "minmaj7": (3, 7, 11)},
    **{"hdim7": (3, 6, 10), "dim7": (3, 6, 9), "aug(b7)": (4, 8, 10)},
}
WIDER = QUALITIES | {"maj6": (4, 7, 9), "min6": (3, 7, 9), "sus4(b7)": (5, 7, 10)}
WIDER |= {"9": (2, 4, 7, 10), "7(b9)": (1, 4, 7, 10)}


def identify(pitches: Iterable[int], likeliest: int, qualities: dict[str, tuple]) -> tuple[int, str] | None:
    """The root and quality of exactly these pitch classes. `likeliest` settles a chord that has two roots."""
    classes = {pitch % 12 for pitch in pitches}
    names = {steps: name for name, steps in qualities.items()}
    for root in likeliest % 12, *sorted(classes):
        steps = tuple(sorted((tone - root) % 12 for tone in classes - {root}))
        if root in classes and steps in names:
            return root, names[steps]
    return None


def label_of(pitches: Iterable[int], likeliest: int) -> str:
    """As `timed/` names a chord: without its inversion, and `X` if it has no usual name."""
    found = identify(pitches, likeliest, WIDER)
    return f"{ROOTS[found[0]]}:{found[1]}" if found else "X"


def key_name(tonic: int, minor: bool | None) -> str:
    return f"{ROOTS[tonic]}:{'min' if minor else 'maj'}"


class Slot(NamedTuple):
    """A written chord. `position` and `bar` are in quarter notes, and `fields` are the corpus's own."""

    symbol: str
    position: float
    bar: float
    fields: dict[str, Any]


def chart(slots: Sequence[Slot], spelt: dict[int, str] | None = None) -> Record:
    """A list for each field, counted in quavers. A chord repeated within its bar is merged (Hedges 2017, 4.6.2).

    `spelt` translates a corpus's own signs.
    """
    rows: list[Record] = []
    for symbol, position, bar, fields in slots:
        root, kind = parse_chord(symbol.translate(spelt or {}))
        row = {"symbol": symbol, "root": root, "type": kind, "pos": round(2 * position), "bar": round(2 * bar)}
        repeated = rows and row["pos"] > rows[-1]["pos"] and (root, kind) == (rows[-1]["root"], rows[-1]["type"])
        if not repeated and row["pos"] < row["bar"]:
            rows.append(row | fields)
    return {field: [row[field] for row in rows] for field in (rows[0] if rows else ())}


def progression(piece: Record) -> tuple:
    """What a chart has in common with itself in another key."""
    first = next((root for root in piece["root"] if root >= 0), 0)
    return tuple(zip([root if root < 0 else (root - first) % 12 for root in piece["root"]], piece["type"], strict=True))
