"""A second view of pitch, from the harmonics between 100 and 1600 Hz.

Correlation in time loses a voice that glides fast, is rough, or lies under hum and rumble, as it often does just where
a phrase ends. A comb laid on the spectrum still finds it there.
"""

import numpy as np

from forehear.adapters.audio.fourier import Transform, power_spectrum, transform
from forehear.adapters.audio.pitch import HOP
from forehear.adapters.audio.resample import RATE
from forehear.adapters.speech import frames
from forehear.jit import Floats, f32, fixed, inner_kernel, u64, vector_kernel

# Columns added to the front end's: the F0 whose comb fits the spectrum best (0 if none fits), and how well.
COMB_HZ, COMB_FIT, COLUMNS = range(frames.COLUMNS, frames.COLUMNS + 3)
ADDED = COLUMNS - frames.COLUMNS

DECIMATION, TAPS = 4, 32
WINDOW, SPECTRUM = 192, 256  # decimated samples: 48 ms, which just parts the harmonics of a deep voice
SPAN = DECIMATION * (WINDOW - 1) + TAPS  # samples that one frame rests on
NEAR = 9  # a bin is judged against the mean of so many on each side
GRID = 100 * 2 ** (np.arange(160) / 40)  # Hz
LOWEST_HZ, PER_OCTAVE = 66.0, 20
CANDIDATES = LOWEST_HZ * 2 ** (np.arange(64) / PER_OCTAVE)
LEAST_FIT = 0.5  # which noise reaches in one frame out of ten

LOW_PASS = (np.sinc((np.arange(TAPS) - (TAPS - 1) / 2) / DECIMATION) * np.hamming(TAPS)).astype(np.float32)
TAPER = np.hanning(WINDOW + 2)[1:-1] / SPECTRUM
PLACES = GRID * SPECTRUM * DECIMATION / RATE
BELOW, BEYOND = PLACES.astype(np.uint32), (PLACES % 1).astype(np.float32)
FIRST_BIN, LAST_BIN = int(BELOW[0]), int(BELOW[-1]) + 1
EVENING = (GRID**0.35).astype(np.float32)  # or the low harmonics, which cover more of the grid, would decide alone


def _combs() -> Floats:
    """For each candidate, a cosine with a crest at each harmonic and half a trough below the first."""
    harmonic = GRID / CANDIDATES[:, None]
    combs = np.cos(2 * np.pi * harmonic) * np.where(harmonic < 0.75, 0.5 * (harmonic > 0.25), 1)
    return (combs / np.linalg.norm(combs, axis=1, keepdims=True)).astype(np.float32)


COMBS = _combs()


class HarmonicTrack:
    """The added columns for audio at `RATE`. Frame k is centred on sample `k * HOP`."""

    def __init__(self) -> None:
        self._blocks = [np.zeros(SPAN // 2, np.float32)]
        self._ready, self._transform = np.zeros((0, ADDED)), transform(TAPER, SPECTRUM)

    def add(self, samples: Floats) -> None:
        """Take more samples. They wait until their frames are asked for, so that many are done at once."""
        self._blocks.append(samples.astype(f32))  # a copy, as the caller may fill its array again

    def take(self, count: int) -> Floats:
        """The next frames. Silence stands in for samples that have not come."""
        if count > len(self._ready):
            self._ready = np.concatenate((self._ready, self._measure(count - len(self._ready))))
        taken, self._ready = self._ready[:count], self._ready[count:]
        return taken

    def _measure(self, fewest: int) -> Floats:
        missing = (fewest - 1) * HOP + SPAN - sum(map(len, self._blocks))
        samples = np.concatenate([*self._blocks, np.zeros(missing, f32)] if missing > 0 else self._blocks)
        count = (len(samples) - SPAN) // HOP + 1
        self._blocks = [samples[count * HOP :]]
        out = np.empty((count, ADDED))
        _track(samples, self._transform, COMBS, out)
        return out


@inner_kernel
def _ripple(power: Floats, sums: Floats, out: Floats) -> None:
    """The compressed magnitudes less their local mean, on the `GRID`, at a length of 1. `power` is used up."""
    for k in range(len(power)):
        power[k] = np.sqrt(np.sqrt(power[k]))
    for k in range(len(power)):
        sums[k + 1] = sums[k] + power[k]
    for k in range(FIRST_BIN, LAST_BIN + 1):
        first = max(k - NEAR, FIRST_BIN)  # hum and rumble lie lower
        power[k] -= (sums[k + NEAR + 1] - sums[first]) / f32(k + NEAR + 1 - first)
    squares = f32(1e-20)
    for n in range(len(GRID)):
        below, above = power[BELOW[n]], power[BELOW[n] + u64(1)]
        out[n] = (below + BEYOND[n] * (above - below)) * EVENING[n]
        squares += out[n] * out[n]
    scale = f32(1) / np.sqrt(squares)
    for n in range(len(GRID)):
        out[n] *= scale


@inner_kernel
def _best_comb(ripple: Floats, combs: Floats, fits: Floats, out: Floats) -> None:
    for candidate in range(len(CANDIDATES)):
        total = f32(0)
        for n in range(len(GRID)):
            total += ripple[n] * combs[candidate, n]
        fits[candidate] = total
    best = 0
    for candidate in range(len(CANDIDATES)):
        if fits[candidate] > fits[best]:
            best = candidate
    place = float(best)
    if 0 < best < len(CANDIDATES) - 1:  # the top of a parabola
        rise, fall = fits[best] - fits[best - 1], fits[best] - fits[best + 1]
        place += 0.5 * (rise - fall) / (rise + fall)
    out[0], out[1] = LOWEST_HZ * 2 ** (place / PER_OCTAVE) * (fits[best] > LEAST_FIT), fits[best]


@fixed
@vector_kernel
def _track(samples: Floats, plan: Transform, combs: Floats, out: Floats) -> None:
    hop = HOP // DECIMATION
    low, sums = np.empty(hop * (len(out) - 1) + WINDOW, f32), np.zeros(len(plan.power) + 1, f32)
    ripple, fits = np.empty(len(GRID), f32), np.empty(len(CANDIDATES), f32)
    for n in range(len(low)):
        total = f32(0)
        for tap in range(TAPS):
            total += samples[u64(DECIMATION * n + tap)] * LOW_PASS[tap]
        low[n] = total
    for frame in range(len(out)):
        power_spectrum(low[frame * hop :], plan)
        _ripple(plan.power, sums, ripple)
        _best_comb(ripple, combs, fits, out[frame])
