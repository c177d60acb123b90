"""What the readers share: limits, errors that say where, and the making of a `Piece`."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forehear.errors import InputError
from forehear.io.formats.written import spelling_of
from forehear.piece import Piece
from forehear.signals import Key
from forehear.symbols import NO_CHORD, TYPES, Mode

Entry = TypeVar("Entry")
Result = TypeVar("Result")

MOST_BYTES = 32 << 20
MOST_CHART_BYTES = 8 << 20  # a songbook of some thousands of songs
MOST_CHARACTERS = 500_000  # in one song, which is some 200 pages
MOST_ROWS = 500_000  # of a table
LONGEST_ROW = 100_000  # characters
MOST_SECONDS = 1_000_000
MOST_EVENTS = 1_000_000  # in a piece whose repeats are unfolded
MOST_BEATS = 64  # in a bar
USUAL_BPM = 120.0
UNTIMED = 2.0  # seconds for a chord, or a bar, whose length the file does not give

_MINOR_TYPES = [TYPES.index(kind) for kind in ("min", "min7")]
_MAJOR_TYPES = [TYPES.index(kind) for kind in ("maj", "maj6", "7")]


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put a file's name, a line or a title in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    """A file's content, or an `InputError` if it has more than `most` bytes."""
    with path.open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise InputError(f"is larger than {most >> 20} MB, the limit for this format")
    return content


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    """Bytes that are not UTF-8 do no harm in a title or a comment, and are reported anywhere else."""
    text = read_bytes(path, most).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("is not UTF-8 text; if it is text, save it as UTF-8")
    if not text.strip():
        raise InputError("is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def require_song_size(text: str) -> None:
    """Raise `InputError` if a text is too long to be one song."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"is longer than {MOST_CHARACTERS:,} characters, the limit for one song")


def require_rows(text: str) -> None:
    """Counting is quick, where reading as far as the limit is not."""
    if text.count("\n") > MOST_ROWS:
        raise InputError(f"has more than {MOST_ROWS:,} lines; split it")
    if long := re.search(rf"^.{{{LONGEST_ROW + 1}}}", text, re.MULTILINE):
        line = text.count("\n", 0, long.start()) + 1
        raise InputError(f"line {line}: is longer than {LONGEST_ROW:,} characters")


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, trimmed, with the numbers that an editor gives them."""
    numbered = enumerate(io.StringIO(text), 1)
    return ((count, line.strip()) for count, line in numbered if not line.isspace())


def number(text: str, what: str) -> float:
    """A number with a decimal point or a decimal comma. Thousands may be grouped where a decimal mark follows."""
    if grouped := re.fullmatch(r"(\d{1,3}([., '\u202f])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)", text):
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    raise InputError(f"{what} must be a number, not {text[:40]!r}")


def quarter_of(bpm: float | None) -> float:
    """Seconds to a quarter note."""
    if bpm is not None and not 1 <= bpm <= 2000:
        raise InputError("the tempo must be from 1 to 2000 beats a minute")
    return 60 / (bpm or USUAL_BPM)


def make_piece(
    name: str,
    mode: Mode,
    symbols: ArrayLike,
    onsets: ArrayLike,
    ends: ArrayLike,
    *,
    positions: ArrayLike | None = None,
    bar_lengths: ArrayLike | None = None,
    quarter: float | None = None,
    key: tuple[int, bool | None] | None = None,
    phrase_starts: ArrayLike | None = None,
    keys: Sequence[tuple[int, bool | None] | None] = (),
) -> Piece:
    """A checked piece. An event that outlasts the start of the next is cut off there.

    `keys` has the key that is stated at each event, or None where `key` holds.
    """
    events = np.asarray(symbols, np.int64)
    starts, stops = np.asarray(onsets, np.float64), np.array(ends, np.float64)
    for faults, cause in (
        (~((starts >= 0) & (stops <= MOST_SECONDS)), f"lies outside 0 to {MOST_SECONDS:,} seconds"),
        (stops < starts, "ends before it starts"),
        (np.diff(starts, prepend=0) < 0, "starts before the one before it"),
    ):
        if faults.any():
            raise InputError(f"event {faults.argmax() + 1} {cause}")
    spellings = tuple(map(spelling_of, symbols)) if mode == "chords" and isinstance(symbols, list | tuple) else ()
    stops[:-1] = np.minimum(stops[:-1], starts[1:])
    return Piece(
        name,
        mode,
        events,
        starts,
        stops,
        None if positions is None else np.asarray(positions, np.float64),
        None if positions is None else np.asarray(bar_lengths, np.float64),
        quarter,
        None if key is None else _whole_key(*key, mode, events),
        None if phrase_starts is None else np.asarray(phrase_starts, np.bool_),
        spellings if any(spellings) else None,
        _changing_keys([each or key for each in keys], mode, events) if key else None,
    )


def _changing_keys(
    keys: list[tuple[int, bool | None]], mode: Mode, symbols: NDArray[np.int64]
) -> tuple[Key, ...] | None:
    if len(stated := set(keys)) < 2:
        return None
    whole = {key: _whole_key(*key, mode, symbols[[each == key for each in keys]]) for key in stated}
    return tuple(whole[key] for key in keys)


def _whole_key(tonic: int, minor: bool | None, mode: Mode, symbols: NDArray[np.int64]) -> Key:
    """Where a file names only the tonic, the mode is that of the third most often heard above it."""
    if minor is None and mode == "chords":
        types = np.bincount(symbols[(symbols // 12 == tonic) & (symbols != NO_CHORD)] % 12, minlength=12)
        minor = types[_MINOR_TYPES].sum() > types[_MAJOR_TYPES].sum()
    elif minor is None:
        degrees = np.bincount((symbols - tonic) % 12, minlength=12)
        minor = degrees[3] > degrees[4]
    return Key(tonic, bool(minor))


def each(entries: Iterable[tuple[str, Entry]], convert: Callable[[Entry], Result]) -> Iterator[Result]:
    """Every named entry of a collection that can be converted, and then an error for those that cannot."""
    faults = []
    for name, entry in entries:
        try:
            yield convert(entry)
        except InputError as error:
            faults.append(f"{name}: {error}")
    if faults:
        raise InputError("; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if len(faults) > 5 else ""))
