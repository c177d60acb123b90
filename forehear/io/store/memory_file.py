"""The file in which a memory lasts from one run to the next."""

import logging
import os
import threading
from pathlib import Path

import filelock
import numpy as np
from numpy.typing import NDArray

from forehear.engine.memory import COLUMNS, PIECE_START, Memory, widened
from forehear.errors import InputError
from forehear.io.store import stored
from forehear.io.store.drafts import discard_draft
from forehear.symbols import NAMES

log = logging.getLogger(__name__)

KIND, VERSION = "memory", 2
MOST_EVENTS = 1 << 20  # 92 MB
ROOM = 1 << 16  # events that are added in place, since freeing a large array holds the GIL for milliseconds


def save_memory(path: Path, memory: Memory) -> None:
    """Write a memory's events, replacing the file whole."""
    stored.save(path, KIND, {"events": memory.events}, {"mode": memory.mode, "columns": COLUMNS}, VERSION)


def load_memory(path: Path) -> Memory:
    """All the events in a memory file. Raises `InputError` if it is missing, damaged or of another kind."""
    arrays, facts = stored.load(path, KIND, VERSION)
    events, mode = arrays.get("events"), facts.get("mode")
    if mode not in tuple(NAMES) or events is None or (events := widened(events)).shape[1:] != (len(COLUMNS),):
        raise InputError(f"{path}: this memory file holds no events")
    return Memory(mode, events.astype(np.float64, copy=False))


class MemoryFile:
    """The right to write one memory file. The system ends it with the process, however that ends.

    The file keeps what a predictor with this `budget` has forgotten, and never holds fewer events than before.
    """

    _table: NDArray[np.float64]
    _events: NDArray[np.float64]  # the start of `_table`, which has room for more

    def __init__(self, path: Path, budget: int) -> None:
        self.path = path
        self._saving = threading.Lock()
        real = path.resolve()
        if not real.parent.is_dir():
            raise InputError(f"{path}: its folder does not exist")
        if real.exists() and not os.access(real, os.W_OK):
            raise InputError(f"{path}: is read-only")
        self._lock = filelock.FileLock(real.with_name(f".{real.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{path}: another stream is using this memory; give each its own file") from None
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        discard_draft(path)
        try:
            saved = load_memory(path) if real.exists() else None
        except InputError:
            self.close()
            raise
        self.start = saved and saved.latest(budget)
        self._lay_out(saved.events if saved else np.empty((0, len(COLUMNS))), ROOM)
        self._most = max(MOST_EVENTS, 2 * budget, len(self._events))
        self._heard = self._written = 0  # of the stream's own events: those in `_events`, and those in the file
        self._full = False
        if self.start and len(self.start.events) < len(self._events):
            counts = f"{len(self._events):,} events, of which predictor.budget has room for the last"
            log.info("%s: keeps %s %s", path, counts, f"{len(self.start.events):,}")

    def save(self, memory: Memory) -> None:
        """Add what the stream has learned since the last time. Little of the work holds the GIL."""
        with self._saving:
            if (new := memory.heard - self._heard) > 0:
                self._add(memory.events[-new:])
                self._heard = memory.heard
            if self._written < self._heard:
                save_memory(self.path, Memory(memory.mode, self._events))
                self._written = self._heard

    def _add(self, events: NDArray[np.float64]) -> None:
        excess = max(len(self._events) + len(events) - self._most, 0)
        if excess and not self._full:
            self._full = True
            log.warning("%s: is full at %s events, so each new one replaces the oldest", self.path, f"{self._most:,}")
        if len(self._table) < len(self._events) + len(events):
            self._lay_out(self._events, len(events) + ROOM)
        end = len(self._events) + len(events)
        self._table[len(self._events) : end] = events
        self._table, self._events = self._table[excess:], self._table[excess:end]
        self._events[0, PIECE_START] = 1

    def _lay_out(self, events: NDArray[np.float64], room: int) -> None:
        self._table = np.empty((len(events) + room, len(COLUMNS)))
        self._events = self._table[: len(events)]
        self._events[:] = events

    def close(self) -> None:
        """Give up the right to write. Nothing is saved."""
        self._lock.release()
