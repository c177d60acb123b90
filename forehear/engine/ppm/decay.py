"""PPM-Decay (Harrison, Bianco, Chait and Pearce 2020): a memory whose counts fade with time."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from forehear.config.preset import Decay
from forehear.config.settings import explained
from forehear.engine.ppm.model import checked_size, checked_symbol, checked_symbols
from forehear.engine.ppm.smoothing import LEAST_CARRY, OUTSIDE, SEEN, UNSEEN, Blend
from forehear.errors import InputError
from forehear.jit import Floats, Ints, flag, i64, inner_kernel, lean_kernel


class Fading(NamedTuple):
    """A preset's `[ppm.decay]` table, in a form that kernels can read. Times are in seconds."""

    order_bound: int
    buffer_weight: float
    buffer_length_time: float
    buffer_length_items: int
    stm_weight: float
    stm_duration: float
    ltm_weight: float
    ltm_half_life: float
    ltm_asymptote: float


class Trace(NamedTuple):
    """The latest events of each memory, in rings."""

    values: Ints  # [memory, event]
    times: Floats
    lengths: Ints  # [memory]: how many were ever learned
    shares: Floats  # working space, for each order
    fading: Fading

    @classmethod
    def empty(cls, memories: int, settings: Decay | None) -> "Trace":
        """With no settings, a trace that holds nothing."""
        shape = memories, settings.window if settings else 0
        fading = Fading(**(settings or Decay()).model_dump(exclude={"window"}))
        shares = np.zeros(fading.order_bound + 1)
        return cls(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(memories, np.int64), shares, fading)


@inner_kernel
def record(trace: Trace, memory: int, value: int, time: float) -> None:
    """Add an event at `time` seconds to one memory, over the oldest if its ring is full."""
    slot = trace.lengths[memory] % trace.values.shape[1]
    trace.values[memory, slot], trace.times[memory, slot] = value, time
    trace.lengths[memory] += 1


@inner_kernel
def _weight(trace: Trace, memory: int, last: int, order: int, now: float) -> float:
    """The present weight of the n-gram that ended with event `last` after a context of `order`."""
    fading, times = trace.fading, trace.times[memory]
    left = times[(last - order) % len(times)] + fading.buffer_length_time
    pushed = last + max(0, fading.buffer_length_items - order)
    if pushed < trace.lengths[memory]:
        left = min(left, times[pushed % len(times)])
    age = now - left
    if age < 0:
        return fading.buffer_weight
    if age < fading.stm_duration:
        return fading.stm_weight * (fading.ltm_weight / fading.stm_weight) ** (age / fading.stm_duration)
    fallen = 2.0 ** ((fading.stm_duration - age) / fading.ltm_half_life)
    return fading.ltm_asymptote + (fading.ltm_weight - fading.ltm_asymptote) * fallen


@inner_kernel
def _visit(trace: Trace, memory: int, now: float, scoring: bool, work: Blend) -> int:
    """Add each n-gram that continues the present context to its order's total or, when `scoring`, to its score."""
    values, length = trace.values[memory], trace.lengths[memory]
    oldest, kinds = max(length - len(values), 0), 0
    for last in range(oldest, length):
        value = values[last % len(values)]
        if work.status[value] == OUTSIDE:
            continue
        if scoring and work.status[value] == UNSEEN:
            work.status[value], work.values[kinds] = SEEN, value
            kinds += 1
        for order in range(min(len(trace.shares), last - oldest + 1)):
            if order and values[(last - order) % len(values)] != values[(length - order) % len(values)]:
                break
            if scoring:
                work.score[value] += trace.shares[order] * _weight(trace, memory, last, order, now)
            else:
                trace.shares[order] += _weight(trace, memory, last, order, now)
    return kinds


@inner_kernel
def blend(trace: Trace, memory: int, size: int, now: float, work: Blend) -> tuple[float, int]:
    """As `smoothing.blend`, with escape A, interpolation and no exclusion."""
    for order in range(len(trace.shares)):
        trace.shares[order] = 0.0
    _visit(trace, memory, now, flag(False), work)
    carry = 1.0
    for order in range(len(trace.shares) - 1, -1, -1):
        carry = trace.shares[order] = max(carry / (trace.shares[order] + 1), LEAST_CARRY)
    kinds = _visit(trace, memory, now, flag(True), work)
    for n in range(kinds):
        work.score[work.values[n]] += carry / (size + 1)
    return carry / (size + 1), kinds


@lean_kernel
def _predict(trace: Trace, now: float, work: Blend, distribution: Floats) -> None:
    base, _ = blend(trace, i64(0), len(distribution), now, work)
    for value in range(len(distribution)):
        distribution[value] = work.score[value] if work.status[value] == SEEN else base
        work.score[value], work.status[value] = 0.0, UNSEEN


@lean_kernel
def _learn(trace: Trace, value: int, time: float) -> None:
    record(trace, i64(0), value, time)


class DecayPPM:
    """PPM-Decay over the symbols 0 to `size` - 1. The settings are those of a preset's `[ppm.decay]` table.

    >>> m = DecayPPM(2, ltm_half_life=1)
    >>> m.learn(0, time=0.0)
    >>> bool(m.predict(0.1)[0] > m.predict(5.0)[0])
    True
    """

    def __init__(self, size: int, **settings: Any) -> None:
        self.size = checked_size(size)
        with explained("DecayPPM", Decay):
            self._trace = Trace.empty(1, Decay(**settings))
        self._work = Blend.of(self.size, UNSEEN)
        self._latest = -math.inf

    def predict(self, time: float) -> Floats:
        """The distribution of a symbol that comes at `time`, in seconds."""
        distribution = np.empty(self.size)
        _predict(self._trace, self._checked(time), self._work, distribution)
        return distribution / distribution.sum()

    def learn(self, symbol: int, time: float) -> None:
        """Hear one symbol at `time`, in seconds, which must not be before the last."""
        _learn(self._trace, checked_symbol(symbol, self.size), self._checked(time))
        self._latest = time

    def score(self, symbols: ArrayLike, times: ArrayLike) -> tuple[Floats, Floats]:
        """Score, then learn, each symbol at its time. Gives their surprise and the entropy before each, in bits."""
        values, seconds = checked_symbols(symbols, self.size), np.asarray(times, float)
        if seconds.shape != values.shape:
            raise InputError("there must be one time for each symbol")
        if not np.isfinite(seconds).all() or (np.diff(seconds, prepend=self._latest) < 0).any():
            raise InputError("times must be finite and must not fall")
        surprise, entropy = np.empty(len(values)), np.empty(len(values))
        for n, (symbol, time) in enumerate(zip(values.tolist(), seconds.tolist(), strict=True)):
            p = self.predict(time)
            surprise[n], entropy[n] = -math.log2(p[symbol]), -p @ np.log2(p)
            self.learn(symbol, time)
        return surprise, entropy

    def _checked(self, time: float) -> float:
        if not self._latest <= time < math.inf or time == -math.inf:
            raise InputError(f"times must be finite and must not fall; got {time} after {self._latest}")
        return float(time)
