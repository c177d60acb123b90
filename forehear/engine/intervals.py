"""When the next event will begin, learned from the piece so far.

Each recent event votes for the interval that followed it. Its vote counts for more the better the music has been
matching itself at that lag, in symbols and in rhythm. Intervals are compared as logarithms to base 2: in octaves.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.jit import Floats, f32, fixed, inner_kernel, lean_kernel
from forehear.nn.fastmath import exp2, log2
from forehear.symbols import Mode

LAGS = 128
SHORTEST, LONGEST = 2.0**-5, 2.0**4  # seconds
STEPS = 12  # to an octave, at which the votes are counted
PLACES = 9 * STEPS + 4  # with room at both ends
SPREAD = 0.1  # octaves either way within which two intervals pass for the same
# The shares of a vote that go to intervals that are only roughly the same, and to half or twice the interval.
ROUGH, DOUBLED = 0.15, 0.06
STRANGE, STRANGE_SPREAD = 0.03, 1.3  # the least share of intervals that are like no earlier one, and their octaves
# The rows of a memory. Along each lie the events from the latest back, or the lags from 0.
SYMBOL, INTERVAL, MATCH, VOTE, COUNT = range(5)


class Trust(NamedTuple):
    """What makes a lag's vote strong, in bits. `scripts/measure/intervals.py --fit` finds these."""

    symbol: float  # that the latest symbol is the same at this lag
    interval: float  # that the interval before it is
    match: float  # that both have lately been
    distance: float  # for each doubling of the lag
    pace: float  # at which the match follows


TRUST = {"chords": Trust(2.77, 3.24, 6.97, -0.28, 0.28), "melody": Trust(1.54, 3.36, 10.18, -0.18, 0.22)}
USUAL = {"chords": 2.0, "melody": 0.4, "speech": 0.2}  # seconds, until an interval has been heard


@inner_kernel
def _bell(x: float) -> float:
    return exp2(f32(-0.72) * f32(x) * f32(x))


@fixed
@lean_kernel
def _step(memory: Floats, lags: int, symbol: int, interval: float, trust: Trust) -> tuple[float, float]:
    """Take an event after `lags` earlier intervals. Gives the share of the votes for it, and the likeliest next."""
    symbols, intervals, matches, votes = memory[SYMBOL], memory[INTERVAL], memory[MATCH], memory[VOTE]
    now, share, total = f32(interval), f32(0), f32(0)
    for n in range(min(lags, LAGS)):
        off = abs(now - intervals[n]) / f32(SPREAD)
        others = f32(ROUGH / 3) * _bell(off / f32(3)) + f32(DOUBLED / 2) * _bell(off - f32(1 / SPREAD))
        share += votes[n] * (f32(1 - ROUGH - DOUBLED) * _bell(off) + others)
    reach = min(lags + 1, LAGS)
    for n in range(reach):  # the lag is n + 1
        same, alike = f32(symbols[n] == symbol), _bell((now - intervals[n]) / f32(2 * SPREAD)) * f32(n < lags)
        bits = f32(trust.symbol) * same + f32(trust.interval) * alike + f32(trust.match) * matches[n]
        votes[n] = exp2(bits + f32(trust.distance) * log2(f32(n + 1)))
        matches[n] += f32(trust.pace) * (f32(0.5) * (same + alike) + f32(1e-6) - matches[n])
        total += votes[n]
    for n in range(reach, 0, -1):
        symbols[n], intervals[n] = symbols[n - 1], intervals[n - 1]
    symbols[0], intervals[0] = symbol, now

    counts, best, peak = memory[COUNT], f32(0), 0
    for place in range(PLACES):
        counts[place] = 0
    for n in range(reach):
        votes[n] /= total
        at = (intervals[n] - f32(math.log2(SHORTEST))) * f32(STEPS) + f32(1.5)
        counts[int(at)] += votes[n] * (int(at) + 1 - at)
        counts[int(at) + 1] += votes[n] * (at - int(at))
    for place in range(1, PLACES - 1):
        count = counts[place] + f32(0.8) * (counts[place - 1] + counts[place + 1])
        if count > best:
            best, peak = count, place
    likeliest = f32((peak - 1.5) / STEPS + math.log2(SHORTEST))
    for _ in range(2):  # from the fullest place up to the top of its hill
        mass = moved = f32(0)
        for n in range(reach):
            weight = votes[n] * _bell((intervals[n] - likeliest) / f32(0.8 * SPREAD))
            mass, moved = mass + weight, moved + weight * (intervals[n] - likeliest)
        likeliest += moved / mass
    return share, likeliest


class Intervals:
    """Follows the onsets of one piece. `next_t` is when the next is likeliest, or None while they have no times.

    >>> intervals = Intervals("chords")
    >>> bits = [intervals.step(n % 2, t) for n, t in enumerate([0, 3, 4, 7, 8, 11, 12, 15])]
    >>> round(intervals.next_t, 3)
    16.0
    """

    def __init__(self, mode: Mode, trust: Trust | None = None) -> None:
        self._trust = trust or TRUST.get(mode, TRUST["melody"])
        self._memory = np.zeros((COUNT + 1, max(LAGS + 1, PLACES)), np.float32)
        self._usual = self._mean = math.log2(USUAL[mode])
        self._t, self._heard = -1.0, 0
        self.next_t: float | None = None

    def step(self, symbol: int, t: float) -> float | None:
        """Take an event, whose `t` is below 0 if unknown. Gives the bits for its interval, if it has one."""
        last, self._t = self._t, t
        if t < 0 or last < 0:
            self._memory[SYMBOL, 0], self.next_t = symbol, None if t < 0 else t + 2**self._usual
            return None
        interval = math.log2(min(max(t - last, SHORTEST), LONGEST))
        share, self._usual = _step(self._memory, self._heard, symbol, interval, self._trust)
        self._heard += 1
        strange, off = max(1 / self._heard, STRANGE), (interval - self._mean) / STRANGE_SPREAD
        self._mean += max(1 / (self._heard + 1), 0.05) * (interval - self._mean)
        self.next_t = t + 2**self._usual
        return -math.log2((1 - strange) * share + strange * SPREAD / STRANGE_SPREAD / (1 + off * off / 4) ** 2.5)
