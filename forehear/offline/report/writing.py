"""What a report says, and the page that holds it."""

import base64
import hashlib
import json
import logging
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from forehear.errors import InputError
from forehear.io import drawing
from forehear.io.formats.script import read_script
from forehear.io.names import shown
from forehear.io.results.overwriting import protect
from forehear.io.results.products import REPORT
from forehear.io.results.retakes import Retakes
from forehear.io.store.stored import write_atomically
from forehear.io.takes import is_take
from forehear.messages import Event, Labels, Mark, Message
from forehear.offline.analysis.result import Result
from forehear.offline.digest.passages import digest

log = logging.getLogger(__name__)

LISTED = 10  # moments, and recurring chunks
FEWEST_BITS = 2.0  # of a moment: one chance in four
APART = 3.0  # seconds; events that are closer are one moment
SCRIPTS = ("parts", "panner", "comparing", "playing", "view", "lists", "report")  # each after those that it imports
EVENT = (
    *("seq", "t", "symbol", "name", "numeral", "key", "surprise", "entropy", "expected"),
    *("rank", "tension", "echo", "echo_shift", "root", "pitch", "pitches", "held", "confidence"),
)
LABELS = (
    *("seq", "end", "accent", "accent_strength", "boundary"),
    *("tonal_centre", "centre", "accent_type", "boundary_type"),
)
FIELDS = {
    "event": EVENT,
    "labels": LABELS,
    "colour": ("seq", "t", "name", "tension", "pitches"),
    "chunk": ("t", "end", "first_seq", "last_seq", "label"),
    "beat": ("t", "bpm", "confidence", "beat", "beats"),
    "mark": ("t", "what", "text"),
    "word": ("t", "end", "first_seq", "last_seq", "text", "accent"),
    "phrase": ("t", "end", "main", "boundary_type"),
    "line": ("t", "end", "number", "ok", "problems"),
}


def report(
    *results: Result, out: Path | str, seconds: float | None = None, sound: bool = False, force: bool = False
) -> None:
    """Write the page of one result, or two. With `sound`, it holds their recordings.

    By default a digest lasts a fifth of its take, from 10 to 60 seconds.
    """
    if not 1 <= len(results) <= 2:
        raise InputError(f"a report shows one take or two, not {len(results)}")
    out = Path(out)
    for result in results:
        protect(out, REPORT, result.inputs, result.settings, force=force)
    names = _names(results)
    takes = [{"name": name, **_take(result, seconds)} for name, result in zip(names, results, strict=True)]
    if sound:
        takes = [take | {"sound": _sound(result)} for take, result in zip(takes, results, strict=True)]
    page = resources.files(__package__) / "page"
    script = drawing.joined(*((page / f"{name}.js").read_text("utf-8") for name in SCRIPTS))
    text = Template((page / "report.html").read_text("utf-8")).substitute(
        title=escape(" and ".join(names)),
        style=drawing.style() + (page / "report.css").read_text("utf-8"),
        script=script,
        hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<", no text in it can end its element.
        data=json.dumps(takes, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    write_atomically(out, text.encode(errors="replace"))


def _names(results: tuple[Result, ...]) -> list[str]:
    """Two takes of one name are told apart by their suffixes or folders."""
    names = [result.name for result in results]
    if len(set(names)) < len(names) and all(result.inputs for result in results):
        paths = [result.inputs[0].resolve() for result in results]
        for others in ([path.name for path in paths], [f"{path.parent.name}/{path.name}" for path in paths]):
            if len(set(others)) == len(others):
                return others
    return names


def _take(result: Result, seconds: float | None) -> dict[str, Any]:
    found = digest(result, min(max(round(result.end / 5), 10), 60) if seconds is None else seconds)
    middles = [(row.event.t + row.end) / 2 for row in result.rows]
    tables: dict[str, dict[str, list[Any]]] = {kind: {name: [] for name in names} for kind, names in FIELDS.items()}
    key = None
    for message in _with_expectations(result.messages):
        if message.kind in tables:
            record = shown(message, key)
            key = record.get("key", key)
            for name, column in tables[message.kind].items():
                column.append(_brief(record.get(name)))
    return {
        "end": result.end,
        "origin": _origin(result),
        "tables": tables,
        "moments": list(_apart(_accents(result) if result.mode == "speech" else _surprises(result))),
        "retakes": _retakes(result),
        "recurring": _recurring(result),
        "digest": [(t, end, *_events_between(middles, t, end)) for t, end, _ in found.segments],
        "coverage": found.coverage,
    }


def _sound(result: Result) -> str | None:
    source = result.source()
    if source.medium != "audio":
        log.warning("%s: has no recording to put in the page", result.name)
        return None
    from forehear.offline.report.sound import as_mp3  # its resampler is slow to import

    return base64.b64encode(as_mp3(source, speech=result.mode == "speech")).decode()


def _retakes(result: Result) -> dict[str, Any] | None:
    """What the terminal says of the script's lines."""
    if result.job is None or result.hearing is None or result.mode != "speech":
        return None
    settings, verdicts = result.hearing.settings, result.of_kind("line")
    if verdicts and not settings.speech.script:  # a take brings its own
        settings = result.hearing.open(result.job)[1]
    if not settings.speech.script:
        return None
    retakes = Retakes(read_script(settings.speech.script))
    for verdict in verdicts:
        retakes.add(verdict)
    return {"counts": retakes.counts(), "lines": list(retakes.entries())}


def _origin(result: Result) -> str | None:
    """Where the figures of a take come from. A file has only one way."""
    if result.recorded:
        return "as heard when it was played"
    return "heard afresh, not as when it was played" if any(map(is_take, result.inputs)) else None


def _with_expectations(messages: list[Message]) -> Iterator[Message]:
    """The events of an old take lack `expected`. The `next` before stands in, where it agrees with their score."""
    ahead: list[tuple[str, float]] = []
    for message in messages:
        if isinstance(message, Event):
            yield replace(message, expected=ahead) if not message.expected and _scored_by(message, ahead) else message
            ahead = message.next
        else:
            ahead = [] if isinstance(message, Mark) and message.what == "piece" else ahead
            yield message


def _scored_by(event: Event, odds: list[tuple[str, float]]) -> bool:
    chance, listed = 2**-event.surprise, dict(odds)
    if event.symbol in listed:
        return math.isclose(chance, listed[event.symbol], rel_tol=0.1)
    return chance <= min(listed.values(), default=0)


def _events_between(middles: list[float], t: float, end: float) -> tuple[int, int]:
    """The first, and the one after the last. There is always one, though a word need not start with its syllable."""
    first = min(bisect_left(middles, t), len(middles) - 1)
    return first, max(bisect_left(middles, end), first + 1)


def _brief(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_brief(item) for item in value]
    return round(value, 3) if isinstance(value, float) else int(value) if isinstance(value, bool) else value


def _surprising(event: Event) -> bool:
    """More so than was to be reckoned with there, and not the very thing that was expected."""
    favourite = event.expected[0][0] if event.expected else None
    return event.surprise > max(event.entropy, FEWEST_BITS) and event.symbol != favourite


def _surprises(result: Result) -> list[Event]:
    """The surprising events, from the most. The first of a piece is left out: nothing led up to it."""
    events, first = [], True
    for message in result.messages:
        if isinstance(message, Event):
            events += [message] if not first and _surprising(message) else []
            first = False
        elif isinstance(message, Mark) and message.what == "piece":
            first = True
    return sorted(events, key=lambda event: -event.surprise)


def _accents(result: Result) -> list[Labels]:
    """The accented syllables, from the strongest."""
    accented = [labels for labels in result.of_kind("labels") if labels.accent]
    return sorted(accented, key=lambda labels: -labels.accent_strength)


def _apart(events: Sequence[Event | Labels]) -> Iterator[int]:
    """The first few that are not close to an earlier one."""
    times: list[float] = []
    for event in events:
        if len(times) < LISTED and all(abs(event.t - t) >= APART for t in times):
            times.append(event.t)
            yield event.seq


def _recurring(result: Result) -> list[int]:
    """The labels of chunks that came back, by how many events their returns hold. One symbol alone is no pattern."""
    symbols = [row.event.symbol for row in result.rows]
    sizes = defaultdict(list)
    for chunk in result.of_kind("chunk"):
        sizes[chunk.label].append(symbols[chunk.first_seq : chunk.last_seq + 1])
    weights = {label: sum(len(run) - 1 for run in runs[1:]) for label, runs in sizes.items() if len(set(runs[0])) > 1}
    return sorted(filter(weights.__getitem__, weights), key=lambda label: -weights[label])[:LISTED]
