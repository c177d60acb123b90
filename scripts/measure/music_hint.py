"""How often the hint to give --mode comes, for speech and for music: python -m scripts.measure.music_hint DATA.

Each recording is judged alone, as by `analyze`. Then those of a set are joined and judged every second, as when live,
and the speech is also given a hall's reverberation, and mains hum at 15 dB SNR.
"""

import sys
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import fftconvolve

from forehear import Listener
from forehear.adapters.audio.music_detector import FILE_SECONDS, LIVE_SECONDS, MusicDetector
from forehear.io import files
from forehear.signals import Audio

RATE = 16_000
JOINED = 300  # seconds
MUSIC = ("audio/piano", "audio/chords", "audio/solo", "timed/liege_chords", "timed/guitarset", "timed/ssvd")


def load(path):
    blocks = list(next(files.read(path)).signals)
    return soxr.resample(np.concatenate([block.samples for block in blocks]), blocks[0].rate, RATE)[: 120 * RATE]


def verdicts(samples, seconds):
    listener, detector, syllables = Listener(medium="audio"), MusicDetector(seconds), 0
    for first in range(0, len(samples), RATE):
        block = Audio(first / RATE, samples[first : first + RATE].astype(np.float32), RATE)
        syllables += sum(message.kind == "event" for message in listener.feed(block))
        detector.hear(block, syllables)
        yield detector.hears_music


def in_a_hall(samples):
    response = np.random.default_rng(0).normal(size=RATE) * np.geomspace(1, 1e-3, RATE)
    response[0] = 20
    return fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)]


def with_hum(samples):
    hum = sum(np.sin(2 * np.pi * 50 * n * np.arange(RATE) / RATE + n) / np.sqrt(n) for n in range(1, 20))
    return samples + np.resize(hum, len(samples)) * samples.std() / hum.std() * 10 ** (-15 / 20)


def main(data):
    print(f"{'set':40} files hinted | seconds hinted live: clean, hall, hum")
    for folder in [*sorted(data.glob("*/speech/*")), *(data / "check" / name for name in MUSIC)]:
        sounds = [load(path) for path in files.expand([folder]) if files.is_sound(path)]
        alone = sum(list(verdicts(sound, FILE_SECONDS))[-1] for sound in sounds)
        joined = np.concatenate(sounds)[: JOINED * RATE]
        versions = [joined, in_a_hall(joined), with_hum(joined)] if "speech" in folder.parts else [joined]
        live = ", ".join(f"{sum(verdicts(version, LIVE_SECONDS)):3}" for version in versions)
        name = folder.relative_to(data).as_posix()
        print(f"{name:40} {alone:3} of {len(sounds):3}   | {live} of {len(joined) // RATE}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
