"""A causal F0 tracker for one voice or instrument.

Candidates are peaks of the normalised cross-correlation (Talkin 1995). A Viterbi search with the costs of Boersma
(1993) chooses among them and silence, and settles each frame a fixed number of frames later.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.adapters.audio.resample import RATE
from forehear.jit import Floats, Ints, kernel, vector_kernel

HOP = 160  # samples from one frame to the next; a frame is two hops long
STATES = 7  # unvoiced, then the best candidates
VOICING = 0.55  # the correlation at which a loud frame is as likely voiced as not
QUIET_DB = 22.0  # further than this below the recent peak, a frame must be ever more periodic to count as voiced
PEAK_FALL_DB = 0.15  # a frame
OCTAVE_COST = 0.04  # favours the shortest of a period's multiples
JUMP_COST = 0.9  # an octave
SWITCH_COST = 0.3  # between voiced and unvoiced
SILENT_DB = -140.0


class Pitch(NamedTuple):
    """A value for each frame."""

    hz: Floats  # 0 where unvoiced
    periodicity: Floats  # 0..1, whether voiced or not
    level: Floats  # dB below full scale, in the band that the tracker hears


class PitchTracker:
    """Follows F0 from `low` to `high` Hz in audio at `RATE`. Neither gain nor block size changes the result.

    Frame k is centred on sample `k * HOP`, and `feed` returns it as soon as `k * HOP + delay` samples have come.
    `lag` is how many later frames may correct a frame's octave and voicing.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(8000) / RATE)
    >>> round(float(PitchTracker(55, 1500).feed(tone).hz[-1]))
    220
    """

    def __init__(self, low: float = 60.0, high: float = 600.0, lag: int = 4) -> None:
        self._shortest, longest = int(RATE / high), math.ceil(RATE / low)
        self._reach = longest // 2 + 2  # the correlation looks this far to both sides of a hop
        self.delay = (lag + 1) * HOP + self._reach
        self._sections = np.array([_butterworth(low, high_pass=True), _butterworth(max(1.5 * high, 900.0))])
        self._filter_state = np.zeros((2, 2))
        self._samples = np.zeros(HOP + self._reach, np.float32)
        self._products = np.zeros(2 * self._reach, np.float32)
        self._peak = np.array([SILENT_DB])
        self._scores = np.zeros(STATES)
        # The frames that are not settled yet. `_routes` gives each state's best state in the frame before.
        self._lag, self._unborn = lag, lag
        self._hz, self._strengths = np.zeros((lag + 1, STATES)), np.zeros((lag + 1, STATES))
        self._routes, self._levels = np.zeros((lag + 1, STATES), np.int64), np.zeros(lag + 1)

    def feed(self, samples: Floats) -> Pitch:
        """Take any number of samples, and give the frames that are now settled."""
        filtered = np.array(samples, np.float32)
        _filter(filtered, self._sections, self._filter_state)
        self._samples = np.concatenate((self._samples, filtered))
        count = max((len(self._samples) - 2 * self._reach) // HOP - 1, 0)
        if not count:
            return Pitch(*np.zeros((3, 0)))
        correlations, levels = np.zeros((count, len(self._products)), np.float32), np.empty(count)
        _correlate(self._samples, self._reach, self._shortest - 1, self._products, correlations, levels)
        self._samples = self._samples[count * HOP :]
        hz, strengths, routes, levels = (
            np.concatenate((self._hz, np.zeros((count, STATES)))),
            np.concatenate((self._strengths, np.zeros((count, STATES)))),
            np.concatenate((self._routes, np.zeros((count, STATES), np.int64))),
            np.concatenate((self._levels, levels)),
        )
        new, chosen = self._lag + 1, np.empty(count)
        _candidates(correlations, self._shortest, levels[new:], self._peak, hz[new:], strengths[new:])
        _search(hz, strengths, routes, self._scores, chosen)
        self._hz, self._strengths = hz[count:], strengths[count:]
        self._routes, self._levels = routes[count:], levels[count:]
        skip = min(self._unborn, count)
        self._unborn -= skip
        settled = slice(1 + skip, 1 + count)
        return Pitch(chosen[skip:], np.clip(strengths[settled, 1], 0.0, 1.0), levels[settled])

    @staticmethod
    def warm() -> None:
        """Compile or load the kernels."""
        PitchTracker().feed(np.zeros(4 * HOP, np.float32))


def _butterworth(hz: float, high_pass: bool = False) -> tuple[float, ...]:
    """A second-order section by the bilinear transform: b0, b1, b2, a1, a2."""
    k = math.tan(math.pi * min(hz, 0.45 * RATE) / RATE)
    a0 = 1 + math.sqrt(2) * k + k * k
    b = (1.0, -2.0, 1.0) if high_pass else (k * k, 2 * k * k, k * k)
    return tuple(value / a0 for value in (*b, 2 * (k * k - 1), 1 - math.sqrt(2) * k + k * k))


@kernel
def _filter(samples: Floats, sections: Floats, state: Floats) -> None:
    for n in range(len(samples)):
        x = samples[n] + 1e-15  # keeps the state clear of denormal numbers, which are slow
        for s in range(len(sections)):
            y = sections[s, 0] * x + state[s, 0]
            state[s, 0] = sections[s, 1] * x - sections[s, 3] * y + state[s, 1]
            state[s, 1] = sections[s, 2] * x - sections[s, 4] * y
            x = y + 1e-15
        samples[n] = x


@vector_kernel
def _correlate(samples: Floats, reach: int, first_lag: int, products: Floats, out: Floats, levels: Floats) -> None:
    """Each lag is centred on its frame. `products` carries the sums of a frame's second hop into the next frame."""
    energy, scales = np.zeros(2 * (HOP + reach) + 1), np.empty(2 * reach + 1, np.float32)
    floor = 2 * HOP * 10 ** (SILENT_DB / 10)
    for frame in range(len(out)):
        window = samples[frame * HOP :]
        for n in range(len(energy) - 1):
            energy[n + 1] = energy[n] + window[n] * window[n]
        for n in range(len(scales)):
            scales[n] = 1 / np.sqrt(np.float32(energy[n + 2 * HOP] - energy[n] + floor))
        levels[frame] = -10 * math.log10(2.0 * HOP * scales[reach] * scales[reach])
        # Lags 2h and 2h + 1 start from the same sample, so they are summed together.
        for half in range(first_lag // 2, len(products) // 2):
            a, b = reach - half, reach + half
            early, late, later = window[a + HOP :], window[b + HOP :], window[b + HOP + 1 :]
            even = odd = np.float32(0)
            for n in range(HOP):
                even += early[n] * late[n]
                odd += early[n] * later[n]
            out[frame, 2 * half] = (products[2 * half] + even) * scales[a] * scales[b]
            out[frame, 2 * half + 1] = (products[2 * half + 1] + odd) * scales[a] * scales[b + 1]
            products[2 * half], products[2 * half + 1] = even, odd


@kernel
def _candidates(
    correlations: Floats, shortest: int, levels: Floats, peak: Floats, hz: Floats, strengths: Floats
) -> None:
    """Fill in each frame's unvoiced state, and after it the strongest peaks in falling order."""
    for frame in range(len(correlations)):
        peak[0] = max(levels[frame], peak[0] - PEAK_FALL_DB)
        strengths[frame, 0] = VOICING + max(peak[0] - levels[frame] - QUIET_DB, 0.0) / 40
        r = correlations[frame]
        for lag in range(shortest, len(r) - 1):
            if r[lag] < 0.2 or r[lag] <= r[lag - 1] or r[lag] < r[lag + 1]:
                continue
            shift = 0.5 * (r[lag + 1] - r[lag - 1]) / ((r[lag] - r[lag - 1]) + (r[lag] - r[lag + 1]))
            height = r[lag] + 0.25 * (r[lag + 1] - r[lag - 1]) * shift
            strength = min(height, 1.0) - OCTAVE_COST * math.log2((lag + shift) / shortest)
            place = STATES
            while place > 1 and strengths[frame, place - 1] < strength:
                place -= 1
                if place + 1 < STATES:
                    hz[frame, place + 1], strengths[frame, place + 1] = hz[frame, place], strengths[frame, place]
            if place < STATES:
                hz[frame, place], strengths[frame, place] = RATE / (lag + shift), strength


@kernel
def _search(hz: Floats, strengths: Floats, routes: Ints, scores: Floats, chosen: Floats) -> None:
    """Take the Viterbi search through the last `len(chosen)` frames, settling an earlier frame at each."""
    lag, before = len(hz) - len(chosen) - 1, np.empty(STATES)
    for frame in range(lag + 1, len(hz)):
        for state in range(STATES):
            before[state] = scores[state]
        best = 0
        for state in range(STATES):
            scores[state] = -np.inf
            if state and hz[frame, state] == 0:
                continue
            for origin in range(STATES):
                if before[origin] == -np.inf:
                    continue
                if state and origin and hz[frame - 1, origin]:
                    cost = JUMP_COST * abs(math.log2(hz[frame, state] / hz[frame - 1, origin]))
                else:
                    cost = SWITCH_COST if state or origin else 0.0
                if before[origin] - cost + strengths[frame, state] > scores[state]:
                    scores[state], routes[frame, state] = before[origin] - cost + strengths[frame, state], origin
            if scores[state] > scores[best]:
                best = state
        top = scores[best]
        for state in range(STATES):
            scores[state] -= top
        for back in range(lag):
            best = routes[frame - back, best]
        chosen[frame - lag - 1] = hz[frame - lag, best]
