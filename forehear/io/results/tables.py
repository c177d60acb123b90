"""One stream's messages as text: JSON Lines, CSV, or a table to read."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from forehear.messages import Event, Labels, Mark, Message
from forehear.symbols import ROOTS
from forehear.terminal import printable

_json = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode

FIRST = ("stream", "seq", "t", "end", "t_known", "symbol")
_WORD = {"word": "text", "word_accent": "accent", "word_boundary": "boundary"}
COLUMNS = tuple(dict.fromkeys((*FIRST, *(field.name for field in fields(Event) + fields(Labels)), *_WORD)))
CSV_HEADER = ",".join(COLUMNS) + "\r\n"
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
METER = 10  # characters for a level of 1


@dataclass(slots=True)
class Row:
    """An event with its labels, and the word that it is part of if there is one."""

    event: Event
    labels: Labels | None = None
    word: Any = None

    @property
    def end(self) -> float:
        """When the event stopped, in seconds; its onset if it has no labels."""
        return self.labels.end if self.labels else self.event.t

    def values(self) -> dict[str, Any]:
        """By the names of `COLUMNS`, without those that do not apply."""
        values = (self.labels.to_dict() if self.labels else {}) | self.event.to_dict()
        if self.word:
            values |= {column: getattr(self.word, name) for column, name in _WORD.items()}
        return values


def rows(messages: Iterable[Message]) -> Iterator[Row | Mark]:
    """Each event with its labels, as soon as they come, and the marks between events."""
    words: dict[int, Any] = {}
    if isinstance(messages, Sequence):  # words come only from a finished analysis
        found: list[Any] = [message for message in messages if message.kind == "word"]
        words = {seq: word for word in found for seq in range(word.first_seq, word.last_seq + 1)}
    waiting: deque[Row | Mark] = deque()
    unlabelled: dict[int, Row] = {}
    for message in messages:
        if isinstance(message, Event):
            unlabelled[message.seq] = Row(message, word=words.get(message.seq))
            waiting.append(unlabelled[message.seq])
        elif isinstance(message, Labels):
            unlabelled.pop(message.seq).labels = message
        elif isinstance(message, Mark):
            waiting.append(message)
        while waiting and (isinstance(waiting[0], Mark) or waiting[0].labels):
            yield waiting.popleft()
    yield from waiting


def as_jsonl(messages: Iterable[Message]) -> Iterator[str]:
    """A line of JSON for each message."""
    return (_json(message.to_dict()) + "\n" for message in messages)


def as_csv(messages: Iterable[Message]) -> Iterator[str]:
    """The rows that go under `CSV_HEADER`."""
    line = io.StringIO()
    writer = csv.writer(line)
    for row in rows(messages):
        if isinstance(row, Row):
            values = row.values()
            writer.writerow([_cell(values.get(column)) for column in COLUMNS])
            yield line.getvalue()
            line.seek(0)
            line.truncate()


def _cell(value: object) -> object:
    if isinstance(value, str):
        value = harmless(value)
        # An apostrophe keeps a spreadsheet from running text as a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r") else value
    if isinstance(value, bool):
        return int(value)
    return _json(value) if isinstance(value, list | tuple | dict) else value


def as_table(messages: Iterable[Message]) -> Iterator[str]:
    """Lines for a person to read: one for each event and mark, and the mean surprise at the end."""
    count, bits, expected, centre = 0, 0.0, "", None
    for row in rows(messages):
        if isinstance(row, Mark):
            if count:
                yield f"{'':>5} {clock_text(row.t)}  ({printable(f'{row.what} {row.text or str()}'.strip())})\n"
            expected = "" if row.what == "piece" else expected
            continue
        event, labels = row.event, row.labels
        if not count:
            yield f"{printable(event.stream)}\n"
            yield f"  seq     time  heard       surprise {'level':<{METER}} entropy  expected         labels\n"
        notes = [f'"{row.word.text}"'] if row.word and row.word.first_seq == event.seq else []
        notes += ["chunk"] * event.chunk_start
        if labels:
            if labels.tonal_centre not in (None, centre):
                notes.append(f"in {ROOTS[centre := labels.tonal_centre or 0]}")
            notes += [f"accent {labels.accent_type or ''}".strip()] * labels.accent
            notes += [f"boundary {labels.boundary_type or ''}".strip()] * labels.boundary
        remarks = printable(", ".join(notes))
        yield (
            f"{event.seq:>5} {clock_text(event.t)}  {event.symbol:<11} {event.surprise:8.2f} "
            f"{'#' * round(event.level * METER):<{METER}} {event.entropy:7.2f}  {expected:<16} {remarks}"
        ).rstrip() + "\n"
        count, bits = count + 1, bits + event.surprise
        expected = "{} {:.0%}".format(*event.next[0]) if event.next else ""
    if count:
        yield f"{count} event{'s' * (count > 1)}, mean surprise {bits / count:.2f} bits\n\n"


def clock_text(t: float) -> str:
    """Seconds as minutes and seconds: 65.5 gives " 1:05.50"."""
    minutes, hundredths = divmod(round(t * 100), 6000)
    return f"{minutes:2d}:{hundredths / 100:05.2f}"


def harmless(text: str) -> str:
    """Text for a field of a file that may be shown on a terminal. Tabs and line ends stay, as the formats allow."""
    return _CONTROLS.sub("?", text)
