"""Playing that has a beat."""

import numpy as np

from forehear.signals import Midi
from tests.support.playing import chord, note

START, CONTINUE, STOP = b"\xfa", b"\xfb", b"\xfc"
HARMONIES = [(36, 60, 64, 67), (33, 57, 60, 64), (41, 57, 60, 65), (31, 59, 62, 67)]
TUNE = [72, 74, 76, 79, 77, 76, 74, 76, 72, 71, 69, 71, 74]


def ticks(first, last, bpm=120):
    rate = 24 * bpm / 60
    return [Midi(first + n / rate, b"\xf8") for n in range(round((last - first) * rate))]


def grid(period, count, start=1.0):
    return start + period * np.arange(count + 1)


def piano(times, count=4):
    """A bass note in each bar, chords on its other beats, and a tune with some quavers. The last time is the end."""
    out = []
    for n, (start, end) in enumerate(zip(times.tolist(), times[1:].tolist(), strict=False)):
        (bass, *upper), length = HARMONIES[n // count % 4], end - start
        if n % count:
            out += chord(upper, start, start + 0.6 * length, velocity=60)
        else:
            out += note(bass, start, start + 0.95 * length, 90)
        if n % count == count - 1:
            out += note(TUNE[n % 13], start, start + 0.45 * length) + note(
                TUNE[-n % 13], start + length / 2, end - 0.02
            )
        elif n % count != 1:
            out += note(TUNE[n % 13], start, start + length * (1.9 if n % count == 0 else 0.9), 90)
    return out


def drums(times):
    strokes = [(38 if n % 2 else 36, t, 100) for n, t in enumerate(times[:-1].tolist())]
    strokes += [(42, t, 60) for t in np.r_[times[:-1], (times[1:] + times[:-1]) / 2].tolist()]
    return [message for key, t, velocity in strokes for message in note(key, t, t + 0.05, velocity, channel=9)]
