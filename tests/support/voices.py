"""Speech for the tests: labelled recordings, and ways to run and to spoil them."""

import json

import numpy as np
import soundfile

from forehear.chains import speech
from forehear.config.settings import Settings
from forehear.signals import Prosody
from tests.support import stages

RATE = 16_000


def reading(folder, count, gap=0.5, first=0):
    """Some utterances end to end, with their words and syllables moved to match."""
    parts, words, syllables, now = [], [], [], 0.0
    for path in sorted(folder.glob("*.json"))[first : first + count]:
        entry, samples = json.loads(path.read_text()), soundfile.read(path.with_suffix(".flac"), dtype="float32")[0]
        for found, name in ((words, "words"), (syllables, "syllables")):
            found += [part | {"start": part["start"] + now, "end": part["end"] + now} for part in entry.get(name, ())]
        parts += [samples, np.zeros(int(gap * RATE), np.float32)]
        now += len(samples) / RATE + gap
    return np.concatenate(parts), words, syllables


def make(**settings):
    return speech.stages(Settings(speech=settings), "speech", "test")


def hear(samples, rate=RATE, **settings):
    return stages.run(make(**settings), stages.blocks(samples, rate, 1 << 15), len(samples) / rate)


def labels(samples, rate=RATE, **settings):
    return [item for item in hear(samples, rate, **settings) if isinstance(item, Prosody)]


def word_f1(words, heard, label):
    said = [any(getattr(s, label) for s in heard if w["start"] <= (s.t + s.end) / 2 < w["end"]) for w in words]
    return (
        2 * sum(w[label] and s for w, s in zip(words, said, strict=True)) / (sum(w[label] for w in words) + sum(said))
    )


def tone(hz, seconds, harmonics=6):
    """A harmonic tone whose F0 is `hz`: one figure, or one for each sample."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hz, int(seconds * RATE))) / RATE
    return (sum(np.sin(k * phase) / k for k in range(1, harmonics + 1)) / 10).astype(np.float32)
