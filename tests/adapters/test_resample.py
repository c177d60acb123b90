import numpy as np
import pytest
import soxr

from forehear.adapters.audio.resample import DELAY, RATE, Resample
from forehear.signals import Audio, Control
from tests.support.stages import blocks, run


def resampled(samples, rate, size=4096):
    return np.concatenate([block.samples for block in run([Resample()], blocks(samples, rate, size), 9.0)])


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 44101, 48000, 96000])
def test_tones_come_out_as_they_went_in_but_late(rate):
    def chord(times):
        return sum(np.sin(2 * np.pi * hz * times) for hz in (110, 1000, 2900))

    out = resampled(chord(np.arange(rate) / rate), rate)
    assert len(out) == RATE
    assert np.abs(out - chord((np.arange(RATE) + 1) / RATE - 1 / rate - DELAY))[100:].max() < 0.005


def test_agrees_with_soxr_and_does_not_alias():
    noise = soxr.resample(np.random.default_rng(0).normal(size=12000), 12000, 48000)
    whistle = np.sin(2 * np.pi * 9000 * np.arange(48000) / 48000)
    expected = soxr.resample(np.r_[np.zeros(94), noise], 48000, RATE)[:RATE]
    assert np.abs(resampled(noise + whistle, 48000) - expected)[200:-200].max() < 0.01


def test_block_size_changes_nothing_and_output_keeps_up_with_input():
    samples = np.random.default_rng(0).normal(size=5000)
    whole = resampled(samples, 44100)
    for size in (1, 101):
        assert np.array_equal(resampled(samples, 44100, size), whole)
    stage = Resample()
    for block in blocks(samples, 44100, 101):
        assert block.end - 1 / RATE < stage.feed(block)[-1].end <= block.end + 1e-12


def test_a_hole_in_time_becomes_a_gap():
    stage, block = Resample(), np.ones(480, np.float32)
    stage.feed(Audio(0.0, block, 48000))
    gap, audio = stage.feed(Audio(5.0, block, 48000))
    assert (gap, audio.t) == (Control(5.0, "gap"), 5.0)


def test_samples_that_are_not_numbers_become_silence():
    assert resampled(np.array([0.5, np.nan, np.inf]), RATE).tolist() == [0.5, 0, 0]
