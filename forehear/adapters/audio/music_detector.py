"""Whether sound that is being heard as speech is music. scripts/measure/music_hint.py has the figures.

The partials of a note stay where they are, and those of a voice never do. Music that glides, as singing does, shows
instead in having few syllables for so much sound. Hum is steady too, but it never moves on.
"""

from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.fft import rfft
from numpy.typing import NDArray

from forehear.samples import sane
from forehear.signals import Audio

FILE_SECONDS, LIVE_SECONDS = 120.0, 15.0  # the opening of a file, and the latest of a stream
FRAME = 0.128  # seconds
BAND = (150, 3000)  # Hz
SMOOTHING = 9  # bins, over which a spectrum's envelope is taken
LATER = 12  # frames after which music has mostly moved on
QUIET = 1 / 30  # of the power of the loud frames; below it lies the background
FEWEST = 16  # loud frames, for any verdict
STEADY = 0.6  # likeness of successive frames
MOVING = 0.1  # by which frames `LATER` apart must be less alike
# For music that glides:
PITCHED = 0.28  # contrast of the partials; noise has 0.24
DRONE = 0.2  # likeness of frames `LATER` apart, from which the pitch may be that of hum
SLOWEST = 1.0  # syllables for each loud second; speech has about five
GLIDING_SECONDS = 5.0


class _Frame(NamedTuple):
    power: float
    contrast: float
    like_last: float
    like_earlier: float
    syllables: int  # so far


class MusicDetector:
    """Judges the latest `seconds`."""

    HINT = "this sounds like music, but is heard as speech; give --mode chords or --mode melody"

    def __init__(self, seconds: float) -> None:
        self._frames: deque[_Frame] = deque(maxlen=round(seconds / FRAME))
        self._partials: deque[NDArray[np.float64]] = deque(maxlen=LATER)
        self._waiting = np.zeros(0, np.float32)

    @property
    def full(self) -> bool:
        """Whether it has heard its whole span of seconds."""
        return len(self._frames) == self._frames.maxlen

    def hear(self, block: Audio, syllables: int) -> None:
        """`syllables` is how many the stream has had. The rate must not change."""
        size = 64 * round(FRAME * block.rate / 64)  # quick to transform
        samples = np.concatenate((self._waiting, block.samples))
        whole = len(samples) // size * size
        self._waiting = samples[whole:]
        if whole:
            for frame in sane(samples[:whole]).reshape(-1, size) * np.hanning(size):
                spectrum = np.abs(rfft(frame))[BAND[0] * size // block.rate : BAND[1] * size // block.rate]
                self._measure(spectrum, syllables)

    def _measure(self, spectrum: NDArray[np.float64], syllables: int) -> None:
        heights = np.sqrt(spectrum)
        partials = heights - np.convolve(heights, np.full(SMOOTHING, 1 / SMOOTHING), "same")
        depth = np.linalg.norm(partials) + 1e-12
        partials /= depth
        alike = [float(partials @ self._partials[n]) if self._partials else 0.0 for n in (-1, 0)]
        contrast = float(depth / (np.linalg.norm(heights) + 1e-12))
        self._partials.append(partials)
        self._frames.append(_Frame(float(spectrum @ spectrum), contrast, alike[0], alike[1], syllables))

    @property
    def hears_music(self) -> bool:
        """The verdict so far. It is False until about two seconds of sound have come."""
        if len(self._frames) < FEWEST:
            return False
        power, contrast, like_last, like_earlier, syllables = np.array(self._frames).T
        loud = power > QUIET * np.sort(power)[len(power) * 9 // 10]
        if loud.sum() < FEWEST:
            return False
        last, earlier = median(like_last[loud]), median(like_earlier[loud])
        if last >= STEADY:
            return bool(last - earlier >= MOVING)
        seconds = FRAME * loud.sum()
        gliding = median(contrast[loud]) >= PITCHED and earlier < DRONE
        return bool(gliding and seconds >= GLIDING_SECONDS and syllables[-1] - syllables[0] < SLOWEST * seconds)
