"""CSV and TSV: one chord, note or syllable on each row, under a header that says which column is what."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from forehear.errors import InputError
from forehear.io.formats.common import UNTIMED, make_piece, number, quarter_of, require_rows, within
from forehear.io.formats.notation import families, is_no_chord, parts, symbols_of
from forehear.io.formats.notes import Written, is_single_line, played
from forehear.io.formats.timed import require_one_piece, until_next
from forehear.music.spelling import parse_pitch
from forehear.piece import Piece, Source
from forehear.symbols import NAMES, ROOTS, Mode

HEADER_WITHIN = 30  # rows
# The headings of each column, the most telling first.
HEADINGS = {
    "chord": ("chord", "chords", "chordsymbol", "chordname", "chordlabel", "harmony"),
    "pitch": ("pitch", "midipitch", "midinote", "midi", "cpitch", "notenumber"),
    "root": ("root",),
    "type": ("type", "quality"),
    "symbol": ("symbol", "syllable", "label"),
    "note": ("note", "notename"),
    "start": ("t", "start", "onset", "starttime", "onsettime", "time", "timestamp", "begin", "from", ""),
    "end": ("end", "endtime", "stop", "offset", "offsettime", "to"),
    "duration": ("dur", "duration", "length"),
    "bass": ("bass", "bassnote"),
    "key": ("key",),
    "bar": ("bar", "measure", "barnumber", "measurenumber"),
    "beat": ("beat",),
    "piece": ("stream", "piece", "pieceid", "song", "songid", "melodyid", "title", "id"),
}
_PLACES = ("bar", "beat")
_BEAT = quarter_of(None)
_ROOTS = {**dict(zip(map(str, range(12)), ROOTS, strict=True)), "-1": "N"}
UNITS = {
    "": 1,
    **dict.fromkeys(("s", "sec", "secs", "seconds", "inseconds", "mss", "mmss", "hmmss", "hhmmss", "minsec"), 1),
    **dict.fromkeys(("ms", "msec", "milliseconds", "inms"), 0.001),
    **dict.fromkeys(("beat", "beats", "inbeats", "qn"), _BEAT),
    "bars": UNTIMED,
    "ticks": _BEAT / 24,
}

Row = tuple[int, list[str]]
Time = float | None


class Column(NamedTuple):
    """Where a column is, from 0, and the key of `UNITS` that its heading ends in."""

    place: int
    unit: str = ""


class Entry(NamedTuple):
    """One row's event. Times are in seconds, and None where the row has none."""

    mode: Mode
    symbol: int  # for a chord, at first its place among the file's chords
    start: float | None
    end: float | None
    bar: float | None = None
    beat: float | None = None


def read(name: str, text: str, mode: Mode | None = None) -> Iterator[Piece | Source]:
    """A piece for each id in the table, or one called `name`. Notes that overlap come as MIDI instead."""
    require_rows(text)
    columns, width, rows = _layout(text)
    chords: list[tuple[str, int, str]] = []  # as written, with the line and the key
    above = re.search(r"^[#\" ]*key *[:=][ \",;\t]*([^\",;\t\n]+)", text[:10_000], re.IGNORECASE | re.MULTILINE)
    key = above[1].strip() if above else ""
    pieces: dict[str, list[Entry]] = {}
    title, whole_minutes = name, []
    for count, cells in rows:
        with within(f"line {count}"):
            if any(cells[width:]):
                raise InputError(f"has {len(cells)} cells under {width} headings; quote a cell that holds a comma")
            values = {what: "".join(cells[column.place : column.place + 1]) for what, column in columns.items()}
            title = values.get("piece") or title
            kind, symbol = _symbol(values)
            if isinstance(symbol, str):
                key = values.get("key") or key  # a key may stand on its first row only
                chords.append((symbol, count, key))
                symbol = len(chords) - 1
            entry, entries = Entry(kind, symbol, *_times(values, columns)), pieces.setdefault(title, [])
            if entries and (entry.mode, entry.start is None) != (entries[0].mode, entries[0].start is None):
                raise InputError("lacks a time or an event of the kind that its piece's other rows have")
            entries.append(entry)
            whole_minutes.append(bool(re.fullmatch(r"[0-9]+:[0-9]{2}:00", values.get("start", ""))))
    if len(whole_minutes) > 2 and all(whole_minutes):
        raise InputError("its times are all whole minutes, as when a spreadsheet takes m:ss for h:mm; write seconds")
    if len(pieces) > 1 and all(len(entries) == 1 for entries in pieces.values()):  # the ids are those of the rows
        pieces = {name: [entries[0] for entries in pieces.values()]}
        if len({(entry.mode, entry.start is None) for entry in pieces[name]}) > 1:
            raise InputError("its rows must all be chords or all notes, and all have a time or none")
    symbols = symbols_of(chords)
    for title, entries in (pieces or {name: []}).items():
        if entries and entries[0].mode == "chords":
            entries = [Entry("chords", symbols[entry.symbol], *entry[2:]) for entry in entries]
        yield _piece(title, entries, columns, mode)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not re.match(r"#\s", cells[0] + " " * (not any(cells[1:]))):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def _layout(text: str) -> tuple[dict[str, Column], int, Iterator[Row]]:
    """The columns, their number, and the rows of data. The delimiter is the one that reveals most headings."""
    headers = []
    for delimiter in ",;\t|":
        for place, (_, cells) in enumerate(islice(_rows(text, delimiter), HEADER_WITHIN)):
            columns = _columns(cells)
            if columns.keys() & {"chord", "pitch", "symbol", "note"} or columns.keys() >= {"root", "type"}:
                headers.append((columns, cells, islice(_rows(text, delimiter), place + 1, None)))
    if headers:
        columns, cells, rows = max(headers, key=lambda header: len(header[0]))
        _require_known_times(columns, cells)
        return columns, len(cells), rows
    for delimiter in "\t;,":  # as Sonic Visualiser and Audacity export: times, then a chord
        for _, cells in islice(_rows(text, delimiter), 1):
            if len(cells) in (2, 3) and cells[0][:1].isdigit() and _may_be_chord(cells[-1]):
                names = ("start", "end", "chord") if len(cells) == 3 else ("start", "chord")
                return {what: Column(place) for place, what in enumerate(names)}, len(cells), _rows(text, delimiter)
    raise InputError("no row of headings names a column chord, pitch or symbol, or columns root and type")


def _may_be_chord(cell: str) -> bool:
    return bool(re.match("[A-G]", cell) or families(cell) - {"Nashville numbers"})


def _require_known_times(columns: dict[str, Column], cells: list[str]) -> None:
    """Passing over the only column of times would silently space the events evenly."""
    for cell in [] if columns.keys() & {"start", "duration", "bar", "beat"} else cells:
        if re.match(r"(?:start|onset|time|duration|length)(?![\W_]*sig)(?:\b|_)", cell, re.IGNORECASE):
            raise InputError(f"cannot tell the unit of {cell[:40]!r}; end it with _s, _ms, _beats, _bars or _ticks")


def _columns(cells: list[str]) -> dict[str, Column]:
    headings: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        headings.setdefault(re.sub(r"[\W_]", "", cell.lower()), []).append(place)
    columns = {}
    for what, names in HEADINGS.items():
        units = UNITS if what in ("start", "end", "duration") else [""]
        options = ((name, unit) for unit in units for name in names if name or unit == "seconds")
        if found := next(((name + unit, unit) for name, unit in options if name + unit in headings), None):
            if len(headings[found[0]]) > 1:
                raise InputError(f"two columns are headed {found[0]}")
            columns[what] = Column(headings[found[0]][0], found[1])
    for unit in ("beats", "bars"):  # alone, these say how long each event is
        if unit in headings and not columns.keys() & {"start", "duration", "bar", "beat"}:
            columns["duration"] = Column(headings[unit][0], unit)
    return columns


def _times(values: dict[str, str], columns: dict[str, Column]) -> tuple[Time, Time, Time, Time]:
    start, end, duration = (
        _seconds(values[what], what, columns[what].unit) if values.get(what) else None
        for what in ("start", "end", "duration")
    )
    if end is None and duration is not None:
        end = (start or 0) + duration
    elif start is None and end is not None:
        raise InputError("has an end but no start")
    untimed = start is None and end is None
    bar, beat = (number(values[what], f"the {what}") if untimed and values.get(what) else None for what in _PLACES)
    return start, end, bar, beat


def _seconds(text: str, what: str, unit: str) -> float:
    """Seconds, or a clock's minutes:seconds or hours:minutes:seconds."""
    if UNITS[unit] < 0.1 and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise InputError(f"the {what} {text} may be thousands or a fraction; write thousands without a mark")
    return UNITS[unit] * sum(number(part, f"the {what}") * 60**n for n, part in enumerate(reversed(text.split(":", 2))))


def _symbol(values: dict[str, str]) -> tuple[Mode, int | str]:
    """A chord is left as it is written, because the others decide what it means."""
    bass = f"/{values['bass']}" if _is_note(values.get("bass", "")) else ""
    if chord := values.get("chord"):
        return "chords", chord if not bass or is_no_chord(chord) or _is_note(chord.partition("/")[2]) else chord + bass
    if values.get("pitch"):
        return "melody", parse_pitch(values["pitch"])
    if values.get("root") and values.get("type"):
        root = _ROOTS.get(values["root"], values["root"])
        return "chords", "N" if "N" in (root, values["type"][:-1]) else f"{root}:{values['type']}{bass}"
    if values.get("symbol") in NAMES["speech"]:
        return "speech", NAMES["speech"].index(values["symbol"])
    if values.get("symbol"):
        return "chords", values["symbol"]
    if values.get("note") and not values.keys() & {"chord", "pitch"}:
        return "melody", parse_pitch(values["note"])
    raise InputError("has no chord or pitch; write N for no chord")


def _is_note(text: str) -> bool:
    found = text[:1].isupper() and (parts(text, "do-re-mi") or parts(text, "letters"))
    return bool(found and found[0] == found["root"])


def _piece(name: str, entries: list[Entry], columns: dict[str, Column], mode: Mode | None) -> Piece | Source:
    kind = entries[0].mode if entries else mode or "chords"
    if any(entry.bar is not None or entry.beat is not None for entry in entries):
        entries = list(_in_bars(entries))
    elif entries and entries[0].start is None:
        now, untimed, entries = 0.0, entries, []
        for entry in untimed:
            length = (UNTIMED if kind == "chords" else _BEAT) if entry.end is None else entry.end
            entries.append(entry._replace(start=now, end=now + length))
            now += length
    if kind != "melody":  # notes are often listed part by part
        require_one_piece([(entry.start or 0, entry.end) for entry in entries])
    entries = sorted(entries, key=lambda entry: entry.start or 0)
    onsets = [entry.start or 0 for entry in entries]
    distinct = sorted(set(onsets))
    following = dict(zip(distinct, until_next(distinct), strict=True))
    ends = [following[start] if entry.end is None else entry.end for entry, start in zip(entries, onsets, strict=True)]
    symbols = [entry.symbol for entry in entries]
    _require_unit(distinct, columns, 6 if kind == "melody" else 100)
    if kind == "melody":
        notes = list(map(Written, onsets, ends, symbols))
        if mode == "chords" or not is_single_line(notes):
            return played(name, notes)
    return make_piece(name, kind, symbols, onsets, ends)


def _in_bars(entries: list[Entry]) -> Iterator[Entry]:
    """Times from numbered bars and beats. With no beats, the rows of a bar share it evenly, as in a chart."""
    bars: list[float | None] = []
    for entry in entries:  # a bar's number may stand on its first row only
        bars.append(bars[-1] if entry.bar is None and bars else entry.bar)
    if bars[-1] is None and any((b.beat or 0) < (a.beat or 0) for a, b in pairwise(entries)):
        raise InputError("its beats start again; add a column of bar numbers")
    first = 1 if all(entry.beat != 0 for entry in entries) else 0
    beats = max(4, *(math.floor(entry.beat or 0) + 1 - first for entry in entries))
    for bar, group in groupby(zip(bars, entries, strict=True), key=itemgetter(0)):
        rows = [entry for _, entry in group]
        for place, entry in enumerate(rows):
            beat = beats * place / len(rows) if entry.beat is None else entry.beat - first
            yield entry._replace(start=(((bar or 0) - (bars[0] or 0)) * beats + beat) * _BEAT)


def _require_unit(onsets: list[float], columns: dict[str, Column], implausible: float) -> None:
    """Events so many whole seconds apart are more likely ticks or milliseconds, and which cannot be told."""
    timing = columns.get("start") or columns.get("duration")
    whole = len(onsets) > 1 and not any(onset % 1 for onset in onsets)
    if timing and not timing.unit and whole and median(b - a for a, b in pairwise(onsets)) >= implausible:
        raise InputError("its times may not be seconds; end their headings with _s, _ms, _beats or _ticks (24 a beat)")
