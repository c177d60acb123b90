"""Corpora in JSON Lines: one piece of chords, notes or syllables on each line."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.formats.common import (
    MOST_BEATS,
    MOST_BYTES,
    MOST_EVENTS,
    UNTIMED,
    each,
    make_piece,
    quarter_of,
)
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_key
from forehear.piece import Piece
from forehear.symbols import NAMES, NO_CHORD, ROOTS, TYPES

TICKS = 24  # to the quarter note
MOST_VALUES = 3_000_000  # in one JSON document
Record = dict[str, Any]
_TYPES = {kind: place for place, kind in enumerate(TYPES)}
_SYLLABLES = {name: place for place, name in enumerate(NAMES["speech"])}


def read(path: Path) -> Iterator[Piece]:
    """Every piece that can be read, and then an error for the lines that cannot."""

    def convert(entry: tuple[int, str]) -> Piece:
        count, line = entry
        if len(line) > MOST_BYTES:
            raise InputError(f"is longer than {MOST_BYTES >> 20} MB")
        return piece_of(parse_json(line), f"{path.stem}-{count}")

    return each(((f"line {count}", (count, line)) for count, line in _lines(path)), convert)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Of one that is too long, only the start is ever in memory."""
    empty = True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        parts = iter(lambda: file.readline(MOST_BYTES + 1), "")
        for count, line in enumerate(parts, 1):
            if line.strip():
                empty = False
                yield count, line
            while not line.endswith("\n"):
                line = next(parts, "\n")
    if empty:
        raise InputError("is empty")


def parse_json(text: str) -> Any:
    """One JSON document. Raises `InputError` if it is invalid, or would take too much memory."""
    if (
        text.count(",") > MOST_VALUES or text.count("[") + text.count("{") > MOST_EVENTS
    ):  # each takes many times its text
        raise InputError(f"holds more than {MOST_VALUES:,} values, or {MOST_EVENTS:,} lists and objects")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if "\n" in text.rstrip() else ""
        raise InputError(f"not valid JSON in UTF-8: {error.msg} ({place}column {error.colno})") from None
    except (RecursionError, ValueError):
        raise InputError("this JSON is nested too deeply, or has a number too long to read") from None


def piece_of(record: Any, unnamed: str) -> Piece:
    """The piece in one line's object, whose fields show its mode. With no `id`, its name is `unnamed`."""
    if not isinstance(record, dict):
        raise InputError("a piece must be a JSON object")
    if "kind" in record and "stream" in record:
        raise InputError("holds forehear's messages, which are output and not a corpus")
    name = unnamed if record.get("id") in (None, "") else record["id"]
    if not isinstance(name, str | int):
        raise InputError("id must be text or a whole number")
    name = str(name).encode(errors="replace").decode()  # JSON can spell half a surrogate pair, which cannot be printed
    if "pitch" in record:
        return _melody(record, name)
    if "syllable" in record:
        return _speech(record, name)
    if "type" in record or "symbol" in record:
        return _chords(record, name)
    raise InputError("a piece needs root and type; or pitch, onset and dur; or syllable, onset_s and dur_s")


def _list(record: Record, field: str, count: int | None) -> list[Any]:
    values = record.get(field)
    if not isinstance(values, list):
        raise InputError(f"{field} must be a list" if field in record else f"{field} is missing")
    if count is not None and len(values) != count:
        raise InputError(f"{field} has {len(values)} entries for {count} events")
    return values


def _numbers(record: Record, field: str, count: int | None, low: float = 0, high: float = 1e12) -> NDArray[np.float64]:
    values = _list(record, field, count)
    if not set(map(type, values)) <= {int, float, bool} or (values and not low <= min(values) <= max(values) <= high):
        raise InputError(f"{field} must hold numbers from {low:g} to {high:g}")
    array = np.array(values, np.float64)
    if np.isnan(array).any():
        raise InputError(f"{field} holds NaN")
    return array


def _whole_numbers(record: Record, field: str, low: int, high: int) -> NDArray[np.int64]:
    values = _numbers(record, field, None, low, high)
    if (values % 1).any():
        raise InputError(f"{field} must hold whole numbers")
    return values.astype(np.int64)


def _names(record: Record, field: str, count: int | None, known: Mapping[str, int]) -> NDArray[np.int64]:
    places = [known.get(str(value), -1) for value in _list(record, field, count)]
    if -1 in places:
        raise InputError(f"{field} {str(record[field][places.index(-1)])[:40]!r} is not one of {', '.join(known)}")
    return np.array(places, np.int64)


def _number(record: Record, field: str, high: float) -> float | None:
    return None if record.get(field) is None else float(_numbers({field: [record[field]]}, field, 1, 0, high)[0])


def _marks(record: Record, count: int) -> NDArray[np.float64] | None:
    for field in ("phrase_start", "section_start"):
        if record.get(field) is not None:
            return _numbers(record, field, count, 0, 1)
    return None


def _key(record: Record) -> tuple[int, bool | None] | None:
    if (tonic := _number(record, "key_pc", 11)) is not None:
        return parse_key(f"{ROOTS[int(tonic)]}:{record.get('mode') or ''}")
    return parse_key(str(record["key"])) if record.get("key") else None


def _chords(record: Record, name: str) -> Piece:
    symbols: NDArray[np.int64] | list[int]
    if "type" in record:
        roots = _whole_numbers(record, "root", -1, 11)
        types = _names(record, "type", len(roots), _TYPES)
        symbols = np.where((roots < 0) | (types == _TYPES["NC"]), NO_CHORD, roots * 12 + types)
    else:
        symbols = [symbol_of(str(text)) for text in _list(record, "symbol", None)]
    count = len(symbols)
    onsets = UNTIMED * np.arange(count)
    ends, positions, lengths, quarter = onsets + UNTIMED, None, None, None
    if count and record.get("pos") is not None and record.get("bar"):
        bars = record if isinstance(record["bar"], list) else {"bar": [record["bar"]] * count}
        positions, lengths = _numbers(record, "pos", count) / 2, _numbers(bars, "bar", count, 0, 8 * MOST_BEATS) / 2
        if (positions >= lengths).any():
            raise InputError(f"event {(positions >= lengths).argmax() + 1} has a pos outside its bar")
        quarter = quarter_of(_number(record, "bpm", 1e6) or None)
        new_bar = positions[1:] <= positions[:-1]
        bar_lines = np.concatenate(([0], np.cumsum(new_bar * lengths[:-1])))
        onsets = (bar_lines + positions) * quarter
        ends = np.append(onsets[1:], (bar_lines[-1] + lengths[-1]) * quarter)
    return make_piece(
        name,
        "chords",
        symbols,
        onsets,
        ends,
        positions=positions,
        bar_lengths=lengths,
        quarter=quarter,
        key=_key(record),
        phrase_starts=_marks(record, count),
    )


def _melody(record: Record, name: str) -> Piece:
    pitches = _whole_numbers(record, "pitch", 0, 127)
    onsets, lengths = _numbers(record, "onset", len(pitches)), _numbers(record, "dur", len(pitches))
    quarter = quarter_of(_number(record, "bpm", 1e6) or None)
    bar = _number(record, "bar", 4 * MOST_BEATS * TICKS)
    if bar and bar < TICKS / 4:
        raise InputError(f"bar must be a length in ticks, {TICKS} to the quarter note")
    return make_piece(
        name,
        "melody",
        pitches,
        onsets / TICKS * quarter,
        (onsets + lengths) / TICKS * quarter,
        positions=onsets % bar / TICKS if bar else None,
        bar_lengths=np.full(len(pitches), bar / TICKS) if bar else None,
        quarter=quarter,
        key=_key(record),
        phrase_starts=_marks(record, len(pitches)),
    )


def _speech(record: Record, name: str) -> Piece:
    symbols = _names(record, "syllable", None, _SYLLABLES)
    onsets = _numbers(record, "onset_s", len(symbols))
    ends = onsets + _numbers(record, "dur_s", len(symbols))
    return make_piece(name, "speech", symbols, onsets, ends, phrase_starts=_marks(record, len(symbols)))
