import numpy as np
import pytest
import soundfile

from forehear.adapters.audio.spectra import BANDS, HOP, LOWEST, PLANES, RATE, SPLIT, Spectra
from forehear.chains import audio
from forehear.config.settings import Settings
from forehear.messages import HeardNote
from forehear.signals import Audio, Chord, Control, KeyDown, KeyUp, Sound
from forehear.symbols import NAMES
from tests.support import sounds
from tests.support.stages import blocks, check_audio, run

NOTES = sounds.chords(sounds.CADENCE)


def hear(samples, rate=RATE, **transcriber):
    stages = audio.stages(Settings(transcriber=transcriber), "chords", "test")
    return run(stages, blocks(samples, rate, 4096), len(samples) / rate)


def only(items, kind):
    return [item for item in items if isinstance(item, kind)]


@pytest.mark.parametrize(("rate", "gain"), [(16_000, 1), (44_100, 1), (48_000, 0.03), (8_000, 2)])
def test_notes_and_chords_are_heard_in_time(rate, gain):
    heard = hear(gain * sounds.piano(NOTES, rate), rate)
    notes = only(heard, HeardNote)
    assert sounds.f1(NOTES, [(note.t, note.pitch) for note in notes]) > 0.85
    assert all(0 < note.t_known - note.t <= 0.15 for note in notes)
    assert [NAMES["chords"][chord.symbol] for chord in only(heard, Chord)] == [name for name, _ in sounds.CADENCE]


@pytest.mark.parametrize(("played", "setting"), [(433, 440), (446, 440), (415, 415)])
def test_other_tunings(played, setting):
    notes = only(hear(sounds.piano(NOTES, tuning=played), tuning=setting), HeardNote)
    assert sounds.f1(NOTES, [(note.t, note.pitch) for note in notes]) > 0.85


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_stage_checks(rate):
    check_audio(lambda: audio.stages(Settings(), "chords", "test"), sounds.piano(NOTES[:12], rate), rate)


def test_a_note_in_the_last_moments_is_not_lost():
    notes = only(hear(sounds.piano([(0.5, 1, 60), (1.0, 2, 67)])[: int(1.1 * RATE)]), HeardNote)
    assert [note.pitch for note in notes] == [60, 67]


def test_a_gap_releases_keys_and_time_goes_on_from_the_next_block():
    samples = sounds.piano([(0.5, 2, 60)])[:RATE]
    signals = [Audio(0.0, samples, RATE), Control(7.0, "gap"), Audio(7.0, samples, RATE)]
    heard = [item for item in run(audio.to_keys(Settings(), "test"), signals, 8.0) if not isinstance(item, HeardNote)]
    once = [Sound, KeyDown, KeyUp, Sound]
    assert [type(item) for item in heard] == [*once, Control, *once]
    assert [key.t for key in only(heard, KeyDown)] == pytest.approx([0.5, 7.5], abs=0.03)
    assert only(heard, KeyUp)[0].t == pytest.approx(1.0, abs=0.03)


def noises():
    rng, t = np.random.default_rng(0), np.arange(6 * RATE) / RATE
    claps = np.convolve(rng.random(len(t)) < 0.003, np.exp(-t[:400] / 0.004))[: len(t)]
    yield "silence", 0 * t
    yield "hiss", rng.normal(0, 0.01, len(t))
    yield "offset", 0 * t + 0.5
    yield "applause", 0.1 * claps * rng.normal(size=len(t))
    for hz in (50, 60):
        yield f"hum{hz}", sum(0.05 * np.sin(2 * np.pi * hz * n * t) / n for n in range(1, 12))


@pytest.mark.parametrize("samples", [pytest.param(samples, id=name) for name, samples in noises()])
def test_noise_gives_no_chords(samples):
    assert not only(hear(samples), Chord)


def test_speech_gives_no_chords(data):
    paths = sorted((data / "check/speech").glob("*/*.flac"))[::25]
    assert paths
    assert not only(hear(np.concatenate([soundfile.read(path)[0] for path in paths])), Chord)


@pytest.mark.parametrize("pitch", [45, 69, 100])
def test_a_sine_peaks_in_its_own_band(pitch):
    tone = np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * np.arange(20 * HOP) / RATE)
    frames = Spectra().feed(tone)
    assert frames.shape == (20, PLANES, BANDS)
    assert frames[-1, 0].argmax() == SPLIT * (pitch - LOWEST) + 1
