"""Chords timed against a recording: Harte `.lab` files and the McGill Billboard annotations."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter

from forehear.errors import InputError
from forehear.io.formats.common import (
    MOST_EVENTS,
    UNTIMED,
    lines,
    make_piece,
    number,
    require_rows,
    require_song_size,
    within,
)
from forehear.io.formats.form import bar_length
from forehear.io.formats.notation import families, symbols_of
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_key
from forehear.piece import Piece

_TIME = r"[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?"
LAB = re.compile(rf"(?P<start>{_TIME})(?:\s+(?P<end>{_TIME}))?\s+(?P<chord>[^\s|][^|]*)")
BILLBOARD = re.compile(rf"{_TIME}\s++(?:silence$|[^|]*\|)")


def until_next(onsets: Sequence[float]) -> list[float]:
    """Ends for events that have only a start."""
    return [*onsets[1:], onsets[-1] + UNTIMED] if onsets else []


def require_one_piece(spans: Sequence[tuple[float, float | None]]) -> None:
    """Rows out of order may be sorted only if they then fit end to end. Otherwise two pieces would be shuffled."""
    fall = next((n for n, (a, b) in enumerate(pairwise(spans), 2) if b[0] < a[0]), None)
    if fall and any(a[1] is None or a[1] > b[0] + 0.01 for a, b in pairwise(sorted(spans, key=itemgetter(0)))):
        raise InputError(f"time goes back at event {fall}; sort the rows, or give each piece its own file or id")


def starts_lab(line: str) -> bool:
    """A chart may start with a number too: `12 Bar Blues`, `120 bpm`, `1 4 5 1`."""
    row = LAB.fullmatch(line[:200])
    if not row or row["chord"].lower().startswith("bpm"):
        return False
    named = families(row["chord"].strip('"')) - {"Nashville numbers"}
    return bool(named) or not (row["start"] + (row["end"] or "")).isdigit() or row["start"] == "0"


def read_lab(name: str, text: str) -> Iterator[Piece]:
    """`start end chord` on each line, or `start chord`. A comment `# key: G` gives degrees their key."""
    require_rows(text)
    written: list[tuple[float, float | None, str, int, str]] = []
    key = ""
    for count, line in lines(text):
        if field := re.fullmatch(r"#\s*key\s*[:=]\s*(.+)", line, re.IGNORECASE):
            key = field[1]
        if line.startswith("#") or (not written and re.match(r"(?:start|onset|time)", line, re.IGNORECASE)):
            continue
        with within(f"line {count}"):
            if not (row := LAB.fullmatch(line)):
                raise InputError(f"expected a start and an end in seconds and then a chord, not {line[:40]!r}")
            end = number(row["end"], "the end") if row["end"] else None
            written.append((number(row["start"], "the start"), end, row["chord"].strip('"'), count, key))
    symbols = symbols_of([row[2:] for row in written])
    rows = [(start, end, symbol) for (start, end, *_), symbol in zip(written, symbols, strict=True)]
    require_one_piece([row[:2] for row in rows])
    rows.sort(key=itemgetter(0))
    onsets = [row[0] for row in rows]
    ends = [later if end is None else end for (_, end, _), later in zip(rows, until_next(onsets), strict=True)]
    yield make_piece(name, "chords", [row[2] for row in rows], onsets, ends)


def read_billboard(name: str, text: str) -> Iterator[Piece]:
    """Each line is a phrase, whose bars share the time until the next line."""
    require_song_size(text)
    phrases, key, length, size = [], None, None, 0
    for count, line in lines(text):
        with within(f"line {count}"):
            if field := re.fullmatch(r"#\s*(metre|tonic):(.*)", line):
                length = bar_length(field[2]) if field[1] == "metre" else length
                key = key or (parse_key(field[2]) if field[1] == "tonic" else None)
            elif not line.startswith("#"):
                phrases.append((number(line.split()[0], "the time"), _bars(line, length)))
                if (size := size + sum(len(slots) or 1 for _, slots in phrases[-1][1])) > MOST_EVENTS:
                    raise InputError(f"has more than {MOST_EVENTS:,} chords with its repeats")
    events: list[tuple[int, float, float, float, float, bool]] = []
    for (start, bars), end in zip(phrases, until_next([start for start, _ in phrases]), strict=True):
        whole, gone = sum(quarters or 4 for quarters, _ in bars), 0.0
        for quarters, slots in bars:
            for place, symbol in slots:
                position = place * (quarters or 4)
                onset = start + (end - start) * (gone + position) / whole
                events.append((symbol, onset, end, position, quarters or 0, not gone + position))
            gone += quarters or 4
    symbols, onsets, ends, positions, lengths, starts = zip(*events, strict=True) if events else [()] * 6
    positions_known = positions if all(lengths) else None
    yield make_piece(
        name,
        "chords",
        symbols,
        onsets,
        ends,
        positions=positions_known,
        bar_lengths=lengths,
        key=key,
        phrase_starts=starts,
    )


def _bars(line: str, length: float | None) -> list[tuple[float | None, list[tuple[float, int]]]]:
    bars = []
    cells = line.split("|", 1000)
    for words in map(str.split, cells[1:-1]):
        own = bar_length(words.pop(0).strip("()")) if words and words[0].startswith("(") else length
        # A dot holds the chord for another beat, and a star is a passage too intricate to name.
        slots = [
            (n / len(words), symbol_of("N" if word == "*" else word)) for n, word in enumerate(words) if word != "."
        ]
        bars.append((own, slots))
    times = re.match(r"\s*x([0-9]{1,2})\b", cells[-1])
    return bars * (int(times[1]) if times else 1)
