"""The terminal view: a line for each event, above a line for each stream."""

import asyncio
import errno
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TextIO

from forehear.config.settings import Settings
from forehear.live.outputs.lines import Board, Line
from forehear.live.outputs.sink import CAPACITY, Record, Sink
from forehear.terminal import LogFormat

FRAME = 0.05  # seconds; drawing waits this long, so that it never competes with the sending of the same event
MOST_LINES = 200  # drawn in a frame; nobody can read more
PIPE_CLOSED = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class _Forward(logging.Handler):
    def __init__(self, to: Callable[[str], None]) -> None:
        super().__init__()
        self._to = to
        self.setFormatter(LogFormat())

    def emit(self, record: logging.LogRecord) -> None:
        self._to(self.format(record))


class View(Sink):
    """A thread writes the lines and the log, so a terminal that is slow or paused holds nothing up."""

    name = "terminal"

    def __init__(self, settings: Settings, *, events: bool = True) -> None:
        super().__init__(settings)
        self.on_closed: Callable[[], object] = lambda: None  # for when nothing reads standard output any more
        self._events = events
        self._items: deque[Record | str] = deque()
        self._stirred = threading.Event()
        self._ending = False
        self._undo = ExitStack()

    async def run(self) -> None:
        log = logging.getLogger("forehear")
        if not any(isinstance(handler, _Forward) for handler in log.handlers):
            # A copy of standard error, which goes on working while a noisy library is hushed.
            errors = os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding, errors="replace")
            thread = threading.Thread(target=self._work, args=(asyncio.get_running_loop(), errors), daemon=True)
            self._undo.callback(setattr, log, "handlers", log.handlers)
            self._undo.callback(thread.join, 2)
            log.handlers = [_Forward(self._add)]
            thread.start()
        await self.pump()

    def send_now(self, record: Record) -> bool:
        if self._events:
            self._add(record)
        return True

    def _add(self, item: Record | str) -> None:
        if len(self._items) < CAPACITY:
            self._items.append(item)
            if not self._stirred.is_set():
                self._stirred.set()
        elif not isinstance(item, str):
            self._drop(item)

    def close(self) -> None:
        self._ending = True
        self._stirred.set()
        self._undo.close()

    def _work(self, loop: asyncio.AbstractEventLoop, errors: TextIO) -> None:
        # Not `sys.stdout`: a write that blocks would hold its lock, and the interpreter could not end.
        # Nor a copy of its descriptor: on the classic Windows console, rich can draw only through the original.
        out = os.fdopen(1, "w", encoding=sys.stdout.encoding, errors="replace", closefd=False)
        screen = _Screen(out, errors) if self._events and out.isatty() else _Plain(out, errors)
        last = False
        while not last:
            self._stirred.wait()
            time.sleep(0 if self._ending else FRAME)
            self._stirred.clear()
            last = self._ending
            try:
                screen.show([self._items.popleft() for _ in range(len(self._items))], last)
            except OSError as error:
                if error.errno in PIPE_CLOSED:
                    with suppress(RuntimeError):
                        loop.call_soon_threadsafe(self.on_closed)
        for file in (out, errors):
            with suppress(OSError):
                file.close()


class _Plain:
    """For a pipe or a file: no line is ever changed, and only a syllable's waits for its labels."""

    def __init__(self, out: TextIO, errors: TextIO) -> None:
        self._out, self._errors, self._board = out, errors, Board()
        self._headed = False

    def show(self, items: list[Record | str], last: bool) -> None:
        for item in items:
            if isinstance(item, str):
                print(item, file=self._errors, flush=True)
            else:
                self._board.add(item)
        if lines := self._board.done(waiting_too=last, music_too=True):
            for line in lines if self._headed else [self._board.heading(), *lines]:
                print("".join(text for text, _ in line).rstrip(), file=self._out)
            self._headed = True
            self._out.flush()


class _Screen:
    def __init__(self, out: TextIO, errors: TextIO) -> None:
        from rich.console import Console
        from rich.live import Live

        self._errors, self._board = errors, Board()
        self._console = Console(file=out, highlight=False, markup=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        self._shown: object = None

    def show(self, items: list[Record | str], last: bool) -> None:
        from rich.console import Group
        from rich.text import Text

        def drawn(line: Line) -> Text:
            return Text.assemble(*line, no_wrap=True, overflow="ellipsis")

        done: list[Text] = []
        for item in items:
            if not isinstance(item, str):
                self._board.add(item)
                done += map(drawn, self._board.done())
            elif self._errors.isatty():
                done.append(Text(item))
            else:
                print(item, file=self._errors, flush=True)
        done += map(drawn, self._board.done(waiting_too=last))
        foot = [] if last else self._board.foot()
        if done or foot != self._shown:
            self._shown = foot
            with self._console:  # one write, so nothing flickers
                self._live.start()
                if done:
                    self._console.print(Group(*done[-MOST_LINES:]))
                self._live.update(Group(*map(drawn, foot[-(self._console.height - 1) :])), refresh=True)
        if last:
            self._live.stop()
