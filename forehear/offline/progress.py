"""A progress bar for long work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from forehear.terminal import printable


@contextmanager
def progress(label: str | None, total: float | None) -> Iterator[Callable[[float], None]]:
    """A function that moves a bar on. The bar appears on a terminal, and only once the work has taken a moment."""
    if label is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Without a thread of its own to redraw it, which would rule out forking.
    # The console has the stream as it was, since `terminal.guard_output` lets no escape through.
    bar = Progress(console=Console(file=sys.__stderr__), transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task(escape(printable(label)), total=total)
    due = time.monotonic() + 0.5

    def advance(amount: float) -> None:
        nonlocal due
        bar.advance(task, amount)
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            bar.start()
            bar.refresh()

    try:
        yield advance
    finally:
        bar.stop()
