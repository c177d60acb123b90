"""What every input has in common."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")

BATCH = 64  # items handled before the outputs get a turn


class Feed:
    """Brings input to one or more streams."""

    def open(self) -> None:
        """Start taking input, or raise `InputError`. Every kernel is warm by now."""

    async def run(self) -> None:
        """Watch over the input until cancelled. To return ends the performance."""
        await asyncio.Event().wait()

    def close(self) -> None:
        """Deliver what has come, and let go of the device."""


class Inbox(Generic[T]):
    """Carries items from a device's thread to the event loop. Make it in the loop."""

    def __init__(self, deliver: Callable[[T], None], capacity: int, overflow: Callable[[int], None]) -> None:
        self._deliver, self._capacity, self._overflow = deliver, capacity, overflow
        self._loop = asyncio.get_running_loop()
        self._items: deque[T | int] = deque()  # a number stands for that many items lost
        self._lost = 0
        self._called = False

    def put(self, item: T) -> None:
        """Queue an item, from any thread. If there is no room, it is counted as lost."""
        # Once full, wait for room to spare: one gap does less harm than a gap after every item.
        if len(self._items) >= (self._capacity // 2 if self._lost else self._capacity):
            self._lost += 1
            return
        if self._lost:
            self._items.append(self._lost)
            self._lost = 0
        self._items.append(item)
        self._call()

    def _call(self) -> None:
        if not self._called:
            self._called = True
            with suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(self.drain, BATCH)

    def drain(self, most: int | None = None) -> None:
        """Deliver what waits, or `most` of it. Call it in the loop."""
        self._called = False
        try:
            for _ in range(min(len(self._items), most or self._capacity)):
                item = self._items.popleft()
                if isinstance(item, int):
                    self._overflow(item)
                else:
                    self._deliver(item)
        finally:
            if self._items:
                self._call()
