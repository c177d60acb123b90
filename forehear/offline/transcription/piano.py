"""A piano transcriber that learns the piano from the recording, with no labels.

The model is that of Berg-Kirkpatrick, Andreas and Klein (NIPS 2014). Each key has a spectrum and an envelope. Note
events, a semi-Markov chain for each key, scale the envelope; activations are that plus Gaussian noise; and the
spectrogram is activations times spectra, under the beta-divergence with beta 1/2. Each of the four is updated in turn.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forehear.adapters.audio.resample import RATE
from forehear.adapters.audio.spectra import HOP, KEYS
from forehear.jit import Floats, Ints, kernel, vector_kernel

WINDOW = 1536
BINS = 512  # up to 5.3 kHz
LEAD = 2  # frames by which an envelope starts before its note
SHORTEST, LONGEST = 8, 100  # frames of a note
START = 0.001  # the chance that a note follows a frame of rest
VARIANCE = 0.0016  # of activations around the events' envelopes
ENVELOPE_PULL, ACTIVATION_PULL, SPECTRUM_PULL = 0.2, 100.0, 0.03  # the priors' weights
ROUNDS = 5
FIRST_STEPS, ACTIVATION_STEPS, SPECTRUM_STEPS = 30, 8, 4
FLOOR = 1e-4  # added to the spectrogram and its prediction alike
_PAGE = 256  # frames at a time, which bounds the temporary arrays


class Piano(NamedTuple):
    """The sound of each key: its spectrum, and how its loudness goes from frame to frame."""

    spectra: Floats  # (KEYS, BINS), of unit length at the start
    envelopes: Floats  # (KEYS, LONGEST), with a peak of 1 at the start

    def tuned(self, hz: float) -> "Piano":
        """The same piano with its A moved from 440 Hz to `hz`."""
        bins = np.arange(BINS)
        spectra = [np.interp(bins * 440 / hz, bins, spectrum) for spectrum in self.spectra]
        return Piano(np.array(spectra, np.float32), self.envelopes)


class Strike(NamedTuple):
    """A note event, in frames."""

    key: int
    first: int
    length: int
    loudness: float


def spectrogram(samples: Floats) -> Floats:
    """Magnitudes, shaped (frames, BINS). Frame k is centred on sample `(k - LEAD) * HOP`."""
    window = np.sqrt(np.hanning(WINDOW)).astype(np.float32)
    frames = sliding_window_view(np.pad(samples, (WINDOW // 2 + LEAD * HOP, WINDOW // 2)), WINDOW)[::HOP]
    out = np.empty((len(frames), BINS), np.float32)
    for page in _pages(out):
        out[page] = np.abs(np.fft.rfft(frames[page] * window, norm="forward")[:, :BINS])
    return out


def peaks(magnitudes: Floats) -> Floats:
    """For each frame, the greatest magnitude in the seconds around it, so that soft passages count as much as loud."""
    reach = 3 * RATE // HOP
    loudest = sliding_window_view(np.pad(magnitudes.max(axis=1), reach), 2 * reach + 1).max(axis=1)
    smooth = np.convolve(np.pad(loudest, reach // 2, "edge"), np.ones(reach + 1) / (reach + 1), "valid")
    return np.maximum(smooth, max(0.05 * loudest.max(), 1e-4)).astype(np.float32)


def transcribe(heard: Floats, start: Piano, rounds: int = ROUNDS) -> tuple[list[Strike], Piano]:
    """The notes of a spectrogram that is scaled to its `peaks`, and the piano as learned. 0 rounds learn nothing."""
    piano, activations = start, np.full((len(heard), KEYS), 0.01, np.float32)
    update_activations(heard, piano.spectra, activations, None, FIRST_STEPS)
    strikes = find_events(activations, piano.envelopes)
    for _ in range(rounds):
        envelopes = update_envelopes(activations, strikes, start.envelopes)
        piano = Piano(update_spectra(heard, activations, piano.spectra, start.spectra), envelopes)
        update_activations(
            heard, piano.spectra, activations, expected(strikes, envelopes, len(heard)), ACTIVATION_STEPS
        )
        strikes = find_events(activations, envelopes)
    return strikes, piano


def find_events(activations: Floats, envelopes: Floats) -> list[Strike]:
    """The notes that best explain activations [frame, key], by Viterbi's search for each key."""
    strikes = []
    for key in range(KEYS):
        lengths, loudness = np.zeros(len(activations) + 1, np.int64), np.zeros(len(activations) + 1)
        _viterbi(activations[:, key].copy(), envelopes[key], lengths, loudness)
        end = len(activations)
        for last in np.flatnonzero(lengths)[::-1].tolist():
            if last <= end:
                end = last - int(lengths[last])
                strikes.append(Strike(key, end, last - end, float(loudness[last])))
    return strikes


def expected(strikes: list[Strike], envelopes: Floats, frames: int) -> Floats:
    """The activations that these events call for."""
    out = np.zeros((frames, KEYS), np.float32)
    for key, first, length, loudness in strikes:
        out[first : first + length, key] = loudness * envelopes[key, :length]
    return out


def update_envelopes(activations: Floats, strikes: list[Strike], start: Floats) -> Floats:
    """Ridge regression towards the starting envelopes, against which each note's loudness is fitted again."""
    total, weight = ENVELOPE_PULL * start, np.full_like(start, ENVELOPE_PULL)
    for key, first, length, _ in strikes:
        seen, shape = activations[first : first + length, key], start[key, :length]
        loudness = seen @ shape / (shape @ shape)
        total[key, :length] += loudness * seen
        weight[key, :length] += loudness**2
    return total / weight


def update_activations(heard: Floats, spectra: Floats, activations: Floats, wanted: Floats | None, steps: int) -> None:
    """Multiplicative steps in place: the fixed points of exponentiated gradient, reached in far fewer steps."""
    pull = 0.0 if wanted is None else ACTIVATION_PULL
    for page in _pages(heard):
        current, target = activations[page], 0.0 if wanted is None else pull * wanted[page]
        for _ in range(steps):
            up, down = _slopes(heard[page], current @ spectra) @ spectra.T
            current *= (up + target) / (down + pull * current)
            np.maximum(current, 1e-6, out=current)


def update_spectra(heard: Floats, activations: Floats, spectra: Floats, start: Floats) -> Floats:
    """Spectra that fit the spectrogram better, by multiplicative steps with a pull towards `start`."""
    pull = SPECTRUM_PULL * len(heard)
    for _ in range(SPECTRUM_STEPS):
        slopes = np.zeros((2, KEYS, BINS), np.float32)
        for page in _pages(heard):
            slopes += activations[page].T @ _slopes(heard[page], activations[page] @ spectra)
        spectra = np.maximum(spectra * (slopes[0] + pull * start) / (slopes[1] + pull * spectra), 1e-8)
    return spectra


def _pages(frames: Floats) -> Iterator[slice]:
    return (slice(first, first + _PAGE) for first in range(0, len(frames), _PAGE))


@vector_kernel
def _slopes(heard: Floats, predicted: Floats) -> Floats:
    """The negative and positive parts of the divergence's derivative in the prediction Y: X / Y^1.5 and 1 / Y^0.5."""
    out, floor = np.empty((2, len(heard), BINS), np.float32), np.float32(FLOOR)
    for frame in range(len(heard)):
        for n in range(BINS):
            root = np.float32(1) / np.sqrt(predicted[frame, n] + floor)
            out[0, frame, n], out[1, frame, n] = (heard[frame, n] + floor) * root * root * root, root
    return out


@kernel
def _viterbi(activation: Floats, envelope: Floats, lengths: Ints, loudness: Floats) -> None:
    """For each frame, the last note of the best path that ends before it: length 0 if that path ends in a rest.

    Scores are log odds against resting throughout, so a note gains only what its envelope explains.
    """
    best = np.zeros(len(activation) + 1)
    cost = math.log(START / (LONGEST - SHORTEST + 1))
    for first in range(len(activation)):
        product = energy = 0.0
        for n in range(min(LONGEST, len(activation) - first)):
            product += activation[first + n] * envelope[n]
            energy += envelope[n] * envelope[n]
            score = best[first] + cost + product * product / (2 * VARIANCE * energy)
            if n + 1 >= SHORTEST and score > best[first + n + 1]:
                best[first + n + 1], lengths[first + n + 1], loudness[first + n + 1] = score, n + 1, product / energy
        if best[first] >= best[first + 1]:
            best[first + 1], lengths[first + 1] = best[first], 0
