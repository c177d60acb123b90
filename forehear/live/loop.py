"""The event loop of every live command."""

import asyncio
import selectors
import signal
import sys
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
CTRL_CLOSE_EVENT = 2  # and above it, logging off and shutting down
CLOSING_WAIT = 30.0  # seconds; longer than Windows allows

_on_close: list[Callable[..., object]] = []


class _Loop(asyncio.SelectorEventLoop):
    """Before Python 3.13, asyncio's clock on Windows steps by 15.6 ms, and a timer may fire that much too soon."""

    def __init__(self, selector: selectors.BaseSelector) -> None:
        super().__init__(selector)
        self._clock_resolution = time.get_clock_info("perf_counter").resolution

    def time(self) -> float:
        return time.perf_counter()


def run(main: Coroutine[Any, Any, None], *, precise: bool = False) -> None:
    """aiomqtt needs a selector loop, which is not the default on Windows.

    A `precise` loop wakes within microseconds of a deadline, where epoll rounds up to a millisecond. It can watch no
    more than about a thousand sockets.
    """
    if precise and sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)  # or else every wait ends on a tick of 15.6 ms
    selector = selectors.SelectSelector() if precise else selectors.DefaultSelector()
    with asyncio.Runner(loop_factory=lambda: _Loop(selector)) as runner:
        runner.run(main)


@contextmanager
def on_stop(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` in the running loop on Ctrl-C, Ctrl-Break, SIGTERM, or when the terminal closes."""
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        loop.call_soon_threadsafe(action)

    numbers = [getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)]
    before = {
        number: signal.signal(number, stop)
        for number in numbers
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN  # nohup is respected
    }
    _watch_console()
    _on_close.append(stop)
    try:
        yield
    finally:
        _on_close.remove(stop)
        for number, handler in before.items():
            signal.signal(number, handler)


@cache
def _watch_console() -> object:
    """Windows tells of a closing window on a thread of its own, and ends the process as soon as the handler returns.

    The handler is never removed, as that would wait for it to return. The cache keeps it alive.
    """
    if sys.platform != "win32":
        return None
    import ctypes

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)
    def handle(event: int) -> bool:
        if event >= CTRL_CLOSE_EVENT:
            for stop in list(_on_close):
                stop()
            time.sleep(CLOSING_WAIT)
        return False

    ctypes.windll.kernel32.SetConsoleCtrlHandler(handle, True)
    return handle


async def cancel(*tasks: asyncio.Future[Any]) -> None:
    """Cancel tasks and wait for their end, more than once if need be: Python 3.11's `wait_for` can lose a cancel."""
    while pending := [task for task in tasks if not task.done()]:
        for task in pending:
            task.cancel()
        await asyncio.wait(pending, timeout=1)


def run_until_stopped(main: Coroutine[Any, Any, None]) -> None:
    """Run `main` in a new loop, and cancel it quietly on any signal that `on_stop` takes."""

    async def guarded() -> None:
        task = asyncio.create_task(main)
        with on_stop(task.cancel), suppress(asyncio.CancelledError):
            while not task.done():
                await asyncio.wait([task], timeout=0.5)  # a signal may land on another thread, and not wake this one
            await task

    run(guarded())
