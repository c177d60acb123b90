import numpy as np
import pytest

from forehear.chains import audio
from forehear.config.settings import Settings
from forehear.signals import Audio, Control, Note, Release, Sound
from tests.support import sounds
from tests.support.stages import blocks, check_audio, run

RATE = 16_000
NOTES = sounds.melody(sounds.TUNE)


def make(**transcriber):
    return audio.stages(Settings(transcriber=transcriber), "melody", "test")


def notes_in(samples, rate=RATE, **transcriber):
    heard = run(make(**transcriber), blocks(samples, rate, 4096), len(samples) / rate)
    return [item for item in heard if isinstance(item, Note)]


@pytest.mark.parametrize("manner", [{}, {"vibrato": 0.35}, {"slide": 0.1}, {"rate": 44_100}], ids=str)
def test_each_note_is_heard_once_and_in_time(manner):
    heard = notes_in(sounds.voice(NOTES, **manner), manner.get("rate", RATE))
    assert tuple(note.pitch for note in heard) == sounds.TUNE
    assert [note.t for note in heard] == pytest.approx([onset for onset, _, _ in NOTES], abs=0.05)
    assert all(0 < note.t_known - note.t <= 0.15 for note in heard)


def test_a_wide_vibrato_does_not_split_a_note():
    assert len(notes_in(sounds.voice([(0.3, 3, 64)], vibrato=0.8))) == 1


@pytest.mark.parametrize("shift", [-32, -12, 24])
def test_from_a_bass_to_a_flute(shift):
    tune = [pitch + shift for pitch in sounds.TUNE]
    assert [note.pitch for note in notes_in(sounds.voice(sounds.melody(tune)))] == tune


def test_a_player_who_drifts_past_a_quarter_tone_keeps_the_same_names():
    tune = np.tile([60, 62, 65, 64], 12)
    sung = tune - np.linspace(0.2, 0.65, len(tune))
    assert [note.pitch for note in notes_in(sounds.voice(sounds.melody(sung, length=0.3)))] == tune.tolist()


def test_a_stated_tuning_names_the_notes():
    assert tuple(note.pitch for note in notes_in(sounds.voice(NOTES, tuning=415), tuning=415)) == sounds.TUNE


def test_rests_and_gaps_release_the_note():
    samples = sounds.voice([(0.3, 0.8, 60), (1.5, 3, 64)])[: 2 * RATE]
    heard = run(make(), [Audio(0.0, samples, RATE), Control(5.0, "gap")], 6.0)
    once = [Sound, Note, Release, Sound]
    assert [type(item) for item in heard] == [*once, *once, Control]
    assert [item.t for item in heard if isinstance(item, Release)] == pytest.approx([0.8, 2.0], abs=0.05)


@pytest.mark.parametrize("level", [0, 0.05])
def test_silence_and_noise_give_no_notes(level):
    assert not notes_in(np.random.default_rng(0).normal(0, level, 4 * RATE))


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_the_stage_checks(rate):
    check_audio(make, sounds.voice(NOTES, rate, vibrato=0.3), rate)
