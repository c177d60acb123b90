"""The front end for speech: audio to a table with a row for every 10 ms.

Nothing here depends on gain, and nothing remembers more than two seconds.
"""

import math

import numpy as np
from numpy.fft import rfft

from forehear.adapters.audio.pitch import HOP, PitchTracker
from forehear.adapters.audio.resample import RATE
from forehear.jit import Floats, Ints, kernel
from forehear.nn.network import Model, Network

FRAME = HOP / RATE  # seconds

# The columns of the table. Measured: F0 (0 where unvoiced), intensity, and the share of it above 1 kHz (both in dB).
HZ, LEVEL, EMPHASIS = MEASURED = range(3)
# Chances given by the network: that the frame is speech, is a syllable's nucleus, starts a syllable, ends a word, is a
# stressed vowel, is in the last syllable of a phrase, and that a phrase ended `BREAK_LAG` frames before it.
SPEECH, NUCLEUS, ONSET, WORD_END, STRESS, FINAL, BREAK = JUDGED = range(3, 10)
COLUMNS = len(MEASURED) + len(JUDGED)
BREAK_LAG = 25

BANDS = 24
PEAK_RISE, PERIODICITY, VOICED, PITCH_STEP, PITCH_HEIGHT, INPUTS = range(BANDS, BANDS + 6)  # inputs after the bands
PITCH_LAG = 4  # frames; the spectrum is this far ahead of the pitch, and so waits for nothing
NETWORK_LAG = 6  # frames by which the network's verdicts trail the pitch
WINDOW, SPECTRUM = 400, 512
PEAK_FRAMES = 80  # bands are given against the loudest of this many frames
RANGE_DB = 60.0


def _band_edges() -> Ints:
    """The spectrum's bins at the feet and tips of triangular bands, evenly spaced in mel."""
    hz = np.geomspace(700 + 90, 700 + 7400, BANDS + 2) - 700
    return np.round(hz * SPECTRUM / RATE).astype(np.int64)


EDGES = _band_edges()
SHARES = np.array([np.interp(np.arange(EDGES[-1]), EDGES[n : n + 3], (0, 1, 0)) for n in range(BANDS)])
TAPER = (np.hanning(WINDOW + 2)[1:-1] * SPECTRUM / WINDOW).astype(np.float32)
SONORANT, UPPER = (1, 18), (8, 20)  # bands: about 200 Hz to 4 kHz, which leaves out hum and hiss, and 1 to 5 kHz


class Acoustics:
    """Audio to the measured columns and the network's inputs. Row k comes once `k * HOP + delay` samples have."""

    def __init__(self, low: float, high: float) -> None:
        self._pitch = PitchTracker(low, high, PITCH_LAG)
        self.delay = self._pitch.delay
        self._samples = np.zeros(0, np.float32)
        self._skip = PITCH_LAG * HOP - WINDOW // 2
        self._loudness = np.full(PEAK_FRAMES, -200.0)
        self._levels = np.full((PITCH_LAG, 2), (-200.0, 0.0))
        self._voice = np.zeros(3)

    def feed(self, samples: Floats) -> tuple[Floats, Floats]:
        """For the frames that these samples complete: [frame, MEASURED] and [frame, INPUTS]."""
        pitch = self._pitch.feed(samples)
        count = len(pitch.hz)
        self._samples = np.concatenate((self._samples, samples), dtype=np.float32)
        inputs = np.empty((count, INPUTS), np.float32)
        if not count:
            return np.empty((0, len(MEASURED))), inputs
        windows, bands = np.zeros((count, SPECTRUM), np.float32), np.zeros((count, BANDS))
        _cut_windows(self._samples[self._skip :], windows)
        self._samples = self._samples[count * HOP :]
        # Without `norm`, numpy works in double precision, which takes several times as long.
        _band_powers(rfft(windows, norm="forward"), SHARES, bands)
        loudness = np.concatenate((self._loudness, np.empty(count)))
        levels = np.concatenate((self._levels, np.empty((count, 2))))
        _spectral_inputs(bands, loudness, levels[PITCH_LAG:], inputs)
        _pitch_inputs(pitch.hz, pitch.periodicity, self._voice, inputs)
        self._loudness, self._levels = loudness[count:], levels[count:]
        return np.column_stack((pitch.hz, levels[:count])), inputs


class FrontEnd:
    """Audio at `RATE` to whole rows. Row k is centred on sample `k * HOP`, and comes `delay` samples after it."""

    def __init__(self, model: Model, low: float, high: float) -> None:
        self._acoustics = Acoustics(low, high)
        self.delay = self._acoustics.delay + NETWORK_LAG * HOP
        self._network = Network(model)
        self._waiting: Floats = np.empty((0, len(MEASURED)))
        # A stream starts as if after a silence, so that its first sentence is heard like any other.
        self._unwanted = model.reach + self.delay // HOP
        self.feed(np.zeros(self._unwanted * HOP, np.float32))

    def feed(self, samples: Floats) -> Floats:
        """The rows that these samples complete, as [frame, COLUMNS]."""
        measured, inputs = self._acoustics.feed(samples)
        verdicts = 0.5 + 0.5 * np.tanh(self._network.run(inputs) / 2, dtype=float)
        waiting = np.concatenate((self._waiting, measured))
        count = max(len(waiting) - NETWORK_LAG, 0)
        self._waiting = waiting[count:]
        skip = min(self._unwanted, count)
        self._unwanted -= skip
        return np.hstack((waiting[skip:count], verdicts[len(verdicts) - count + skip :]))


@kernel
def _cut_windows(samples: Floats, out: Floats) -> None:
    for frame in range(len(out)):
        under, window = samples[frame * HOP :], out[frame]
        for n in range(WINDOW):
            window[n] = under[n] * TAPER[n]


@kernel
def _band_powers(spectra: np.ndarray, shares: Floats, out: Floats) -> None:
    for frame in range(len(spectra)):
        for band in range(BANDS):
            total = 0.0
            for k in range(EDGES[band] + 1, EDGES[band + 2]):
                value = spectra[frame, k]
                total += shares[band, k] * (value.real * value.real + value.imag * value.imag)
            out[frame, band] = total


@kernel
def _spectral_inputs(bands: Floats, loudness: Floats, levels: Floats, inputs: Floats) -> None:
    """`loudness` starts with `PEAK_FRAMES` earlier frames."""
    for frame in range(len(bands)):
        whole = sonorant = upper = 1e-16
        for band in range(BANDS):
            whole += bands[frame, band]
            sonorant += bands[frame, band] * (SONORANT[0] <= band < SONORANT[1])
            upper += bands[frame, band] * (UPPER[0] <= band < UPPER[1])
        levels[frame, 0] = 10 * math.log10(6.4 * sonorant)  # the factor makes it dB below full scale
        levels[frame, 1] = 10 * math.log10(upper / whole)
        now = loudness[frame + PEAK_FRAMES] = 10 * math.log10(whole)
        between = -200.0
        for earlier in range(frame + 1, frame + PEAK_FRAMES):
            between = max(between, loudness[earlier])
        peak = max(between, now, -120.0)
        scale = 10 ** (-peak / 10)
        for band in range(BANDS):
            inputs[frame, band] = 1.75 + math.log10(bands[frame, band] * scale + 10 ** (-RANGE_DB / 10)) / 2
        inputs[frame, PEAK_RISE] = math.tanh((peak - max(between, loudness[frame], -120.0)) / 8)


@kernel
def _pitch_inputs(hz: Floats, periodicity: Floats, voice: Floats, inputs: Floats) -> None:
    """`voice` carries the last pitch and its running mean, in octaves, and the frames left before they lapse."""
    last, mean, left = voice[0], voice[1], voice[2]
    for frame in range(len(hz)):
        step = height = 0.0
        left -= 1
        if hz[frame]:
            pitch = math.log2(hz[frame])
            if left <= 0:
                last = mean = pitch
            step, height = pitch - last, pitch - mean
            last, mean, left = pitch, mean + 0.03 * height, 60.0
        inputs[frame, PERIODICITY] = 2 * periodicity[frame] - 1
        inputs[frame, VOICED] = hz[frame] > 0
        inputs[frame, PITCH_STEP] = math.tanh(20 * step)
        inputs[frame, PITCH_HEIGHT] = 1.5 * math.tanh(2 * height)
    voice[0], voice[1], voice[2] = last, mean, left
