import json

import numpy as np
import pytest
import soundfile

from forehear.adapters.audio.pitch import HOP, PitchTracker
from tests.support.voices import RATE, tone


@pytest.mark.parametrize("hz", [56, 82.4, 220, 440, 987.8, 1480])
def test_steady_tones_are_right_within_five_cents(hz):
    found = PitchTracker(55, 1500).feed(tone(hz, 0.5, harmonics=5)).hz[8:]
    assert np.abs(1200 * np.log2(found / hz)).max() < 5


def test_a_glide_is_followed_on_time():
    hz = np.geomspace(100, 400, RATE)
    found = PitchTracker().feed(tone(hz, 1.0)).hz
    assert np.abs(found / hz[::HOP][: len(found)] - 1)[5:].max() < 0.008  # a frame early or late would be 0.014


def test_a_missing_fundamental_is_heard():
    found = PitchTracker().feed(tone(120, 0.5) - tone(120, 0.5, harmonics=1)).hz[5:]
    assert np.allclose(found, 120, atol=1)


def test_noise_and_silence_are_unvoiced():
    sound = np.r_[np.zeros(RATE), np.random.default_rng(0).normal(0, 0.1, 2 * RATE)]
    assert (PitchTracker().feed(sound).hz > 0).mean() < 0.02


def test_each_frame_comes_at_its_delay_whatever_the_block_size():
    sound = np.r_[tone(150, 0.2), np.zeros(800), tone(300, 0.2)]
    whole, tracker, parts = PitchTracker().feed(sound), PitchTracker(), []
    for first in range(0, len(sound), 37):
        parts.append(tracker.feed(sound[first : first + 37]))
        fed = min(first + 37, len(sound))
        assert sum(len(part.hz) for part in parts) == max((fed - tracker.delay) // HOP + 1, 0)
    assert np.array_equal(np.hstack(parts), whole)


def test_agrees_with_a_laryngograph(data):
    pairs = []
    for path in sorted((data / "check/speech/fda-f0-en").glob("*.json")):
        truth = np.array(json.loads(path.read_text())["f0"])
        found = PitchTracker().feed(np.r_[soundfile.read(path.with_suffix(".flac"))[0], np.zeros(3000)]).hz
        pairs.append((truth, found[np.round(1.5 * np.arange(len(truth))).astype(int)]))
    truth, found = np.hstack(pairs)
    both = (truth > 0) & (found > 0)
    assert np.mean((truth > 0) != (found > 0)) < 0.065
    assert np.mean(np.abs(found[both] / truth[both] - 1) > 0.2) < 0.015
