"""What the page is sent: messages checked and cut down, the recent past of each stream, and a queue for each viewer."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field

from forehear.io import names
from forehear.io.records import message_of
from forehear.symbols import Mode

MAX_STREAMS = 64
MAX_HISTORY = 4000  # messages of each stream
MAX_BEATS = 2000  # of each stream, besides
MAX_BACKLOG = 8192  # messages waiting for one viewer
MAX_MESSAGE = 2048  # characters of JSON, once cut down

_FLEETING = ("guess", "note", "continuation")  # not kept for pages that open later
_NOT_SHOWN = ("distribution", "measures", "painte")


class _Status(BaseModel):
    state: str
    mode: Mode | None = None
    medium: str | None = None
    style: str | None = None
    learning: bool | None = None
    input_level: float | None = None
    latency_ms: float | None = None
    events: int | None = None
    dropped: dict[str, int] = {}
    problems: dict[str, str] = {}
    t: float | None = None
    speed: float = Field(1.0, gt=0)

    def shown(self) -> dict[str, Any]:
        troubles = {"offline": ["lost"], "waiting": ["waiting for input"]}.get(self.state, [])
        return {
            **self.model_dump(exclude={"state", "problems"}, exclude_none=True),
            "ended": self.state in ("stopped", "offline"),
            "dropped": sum(self.dropped.values()),
            "trouble": " · ".join(self.problems.values() or troubles)[:300],
        }


@dataclass
class _Stream:
    run: str
    key: str | None = None  # of the latest event
    status: list[str] = field(default_factory=list)  # the latest, if any
    history: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_HISTORY))
    beats: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_BEATS))  # apart, so that they push out no event


@dataclass(eq=False)
class Viewer:
    """One open page. It is `behind` once too many messages have waited for it, and is then cut off."""

    waiting: list[str] = field(default_factory=list)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    behind: bool = False


class Feed:
    """Keeps each stream's recent messages as JSON, and hands new ones to every viewer."""

    def __init__(self) -> None:
        self._streams: dict[str, _Stream] = {}  # the one heard from longest ago is first
        self._viewers: set[Viewer] = set()

    def add(self, record: Mapping[str, Any]) -> None:
        """Take a record from the broker. Anyone may publish there, so one of the wrong shape is left out."""
        name, run = record["stream"], str(record.get("run"))
        key = self._streams[name].key if name in self._streams else None
        if (text := _encoded(record, run, key)) is None:
            return
        stream = self._streams.pop(name, None)
        if stream and stream.run != run and record.get("state") == "offline":
            self._streams[name] = stream  # an earlier run's last will, which a broker may be slow to send
            return
        self._streams[name] = stream = stream if stream and stream.run == run else _Stream(run)
        if len(self._streams) > MAX_STREAMS:
            # Retained statuses of streams that ended long ago must not push out one that has something to show.
            others = [other for other in self._streams if other != name]
            del self._streams[min(others, key=lambda other: bool(self._streams[other].history))]
        if record["kind"] == "event":
            stream.key = record.get("key")
        if record["kind"] == "status":
            stream.status = [text]
        elif record["kind"] == "beat":
            stream.beats.append(text)
        elif record["kind"] not in _FLEETING:
            stream.history.append(text)
        for viewer in self._viewers:
            viewer.behind = viewer.behind or len(viewer.waiting) >= MAX_BACKLOG
            if not viewer.behind:
                viewer.waiting.append(text)
        self.stir()

    def stir(self) -> None:
        """Wake the task of every viewer, so that it sends a frame."""
        for viewer in self._viewers:
            viewer.stirred.set()

    @property
    def viewers(self) -> int:
        """How many pages are open."""
        return len(self._viewers)

    @contextmanager
    def viewer(self) -> Iterator[tuple[Viewer, list[list[str]]]]:
        """A queue of all that comes from now on, and each stream's past."""
        viewer = Viewer()
        self._viewers.add(viewer)
        try:
            yield viewer, [[*stream.history, *stream.beats, *stream.status] for stream in self._streams.values()]
        finally:
            self._viewers.remove(viewer)


def _encoded(record: Mapping[str, Any], run: str, key: str | None) -> str | None:
    kind = record["kind"]
    try:
        if kind == "status":
            shown = _Status.model_validate(record).shown()
        else:
            shown = names.shown(message_of(record), key)
            shown = {name: value for name, value in shown.items() if name not in _NOT_SHOWN}
        # `at` is on this machine's clock, so that streams line up even where their own machines' clocks differ.
        shown |= {"kind": kind, "stream": record["stream"], "run": run, "at": time.time()}
        text = json.dumps(shown, allow_nan=False, separators=(",", ":"))
    except (ValueError, LookupError, TypeError):
        return None
    return text if len(text) <= MAX_MESSAGE else None
