"""What every output is: a bounded queue, emptied by a task of its own."""

import asyncio
from collections import deque
from typing import Any, ClassVar

from forehear.config.settings import Settings
from forehear.io.devices.clock import now

Record = dict[str, Any]

CAPACITY = 4096


class Sink:
    """An output. A subclass names itself and implements `send_now`, or `send` if it may have to wait.

    The constructor raises `InputError` for settings that cannot work. A record is `Message.to_dict()` with `run` added,
    or a status; sinks may share it, so none may change it. A message that has waited for longer than
    `[live] stale_after` is dropped and counted, so an output that comes back never sends a burst of old events.
    """

    name: ClassVar[str]  # its key under `dropped` and `problems` in status

    def __init__(self, settings: Settings) -> None:
        self.dropped = 0
        self.problem: str | None = None  # one line, while something is wrong; the service logs each change
        self.delays: deque[float] = deque(maxlen=128)  # seconds from decision to sent, for the latest events
        self._stale_after = settings.live.stale_after
        self._queue: deque[tuple[float, Record]] = deque()
        self._filled = asyncio.Event()
        self._emptied = asyncio.Event()
        self._emptied.set()

    async def send(self, record: Record) -> None:
        """Send one record without blocking the loop. An `OSError` counts it as dropped and becomes `problem`."""
        if not self.send_now(record):
            raise NotImplementedError

    def send_now(self, record: Record) -> bool:
        """Send a record there and then, if that needs no waiting, and say whether it was sent."""
        return False

    async def run(self) -> None:
        """The sink's task, cancelled at the end. Override it to do other work beside `pump`, such as reconnecting."""
        await self.pump()

    def close(self) -> None:
        """Called once, after the task has ended or if it never began."""

    def put(self, record: Record, decided: float | None = None) -> None:
        """Send or queue a record that was decided at this time on `io.devices.clock.now`, by default just now."""
        time = now()
        decided = time if decided is None else decided
        if self._emptied.is_set() and time - decided <= self._stale_after:
            try:
                if self.send_now(record):
                    return self._sent(decided, record)
            except OSError as error:
                return self._failed(record, error)
            except Exception:
                pass  # it comes again in the sink's own task, where it cannot end the stream
        self._queue.append((decided, record))
        self._expire(time)
        self._emptied.clear()
        self._filled.set()

    @property
    def backlog(self) -> int:
        """How many records are waiting."""
        return len(self._queue)

    async def flush(self) -> None:
        """Wait until all that is queued has been sent or dropped."""
        await self._emptied.wait()

    def discard(self) -> None:
        """Drop all that waits, and count it."""
        while self._queue:
            self._drop(self._queue.popleft()[1])

    async def ready(self) -> None:
        """Wait until the output can take a record."""

    async def pump(self) -> None:
        """Send records as they are queued, until cancelled."""
        while True:
            await self._filled.wait()
            await self.ready()
            self._expire(now())
            if self._queue:
                await self._deliver(*self._queue.popleft())
            if not self._queue:
                self._filled.clear()
                self._emptied.set()

    async def _deliver(self, decided: float, record: Record) -> None:
        try:
            await self.send(record)
        except OSError as error:
            self._failed(record, error)
        except BaseException:
            self._drop(record)
            raise
        else:
            self._sent(decided, record)

    def _sent(self, decided: float, record: Record) -> None:
        if record["kind"] == "event":
            self.delays.append(now() - decided)

    def _failed(self, record: Record, error: OSError) -> None:
        self._drop(record)
        self.problem = error.strerror or str(error)

    def _expire(self, time: float) -> None:
        queue = self._queue
        while queue and (len(queue) > CAPACITY or time - queue[0][0] > self._stale_after):
            self._drop(queue.popleft()[1])

    def _drop(self, record: Record) -> None:
        # A status is made again every second, so nothing is lost with one.
        self.dropped += record["kind"] != "status"
