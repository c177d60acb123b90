"""Keeping the sound libraries off standard error."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_hushes: list[int] = []
_hush_lock = threading.Lock()


@contextmanager
def hushed() -> Iterator[None]:
    """ALSA and JACK write their complaints straight to standard error, where they would bury ours.

    Uses may overlap, on any threads; the last to end brings standard error back.
    """
    with _hush_lock:
        if not _hushes:
            sys.stderr.flush()
        _hushes.append(_hushes[0] if _hushes else os.dup(2))
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 2)
        os.close(nowhere)
    try:
        yield
    finally:
        with _hush_lock:
            kept = _hushes.pop()
            if not _hushes:
                os.dup2(kept, 2)
                os.close(kept)
