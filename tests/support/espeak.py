"""Made-up speech, for the tests that need no real voice."""

import io
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
import soundfile
import soxr

from tests.support.voices import RATE

SENTENCES = (
    "When the music stopped, nobody wanted to leave.",
    "Did you find the letter, or is it still missing?",
    "After a long winter, the river was full again.",
    "She opened the window, and the morning came in.",
    "If the train is late, we can walk to the village.",
    "The baker, who never sleeps, was singing already.",
)


@cache
def say(text, voice="en-us"):
    """As in a recording, there is a faint hiss, and a moment before the voice begins."""
    program = shutil.which("espeak-ng") or pytest.skip("needs espeak-ng")
    wave = subprocess.run([program, "--stdout", "-s150", "-v", voice, text], capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    samples = np.pad(soxr.resample(samples / 2, rate, RATE), (RATE // 4, 0))
    return samples + np.random.default_rng(0).normal(0, 3e-4, len(samples)).astype(np.float32)


def talk(count=6):
    """Some sentences, with pauses between them."""
    return np.concatenate([part for text in SENTENCES[:count] for part in (say(text), np.zeros(RATE // 2, np.float32))])


def word_by_word(text, voice="en-us"):
    """Samples, and each word's start, end and text."""
    parts = [say(word, voice) for word in text.split()]
    parts = [part[RATE // 4 : np.flatnonzero(abs(part) > 0.01)[-1]] for part in parts]
    ends = (np.cumsum([len(part) for part in parts]) / RATE).tolist()
    return np.concatenate([*parts, np.zeros(RATE // 4)]), list(zip([0.0, *ends], ends, text.split(), strict=False))
