"""The clock that stamps live input."""

import sys
import time
from collections.abc import Callable
from functools import partial

# Seconds that never step back and, unlike `time.monotonic` on Linux and macOS, go on while the machine sleeps.
now: Callable[[], float]
if sys.platform == "linux":
    now = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
elif sys.platform == "win32":
    now = time.perf_counter
else:
    now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
