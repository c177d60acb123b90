"""Sound that is not what the stream expects: wild samples, and music where speech is the default."""

import asyncio
import json

import numpy as np
import pytest
import soundfile

from forehear import Listener, Settings, analyze
from forehear.live.stream import Stream
from forehear.offline.corpus import read_pieces
from forehear.samples import Despiker
from forehear.signals import Audio
from tests.conftest import RELEASED
from tests.support import sounds
from tests.support.stages import blocks
from tests.support.voices import reading

RATE = 16_000
WILD = [1e3, -3e4, 1e9, 1e30, np.inf, np.nan]


def sound_of(mode):
    if mode == "speech":
        samples, rate = soundfile.read(RELEASED / "input/probe.flac", dtype="float32")
        return np.tile(np.r_[samples, np.zeros(rate // 2, np.float32)], 5), rate
    if mode == "chords":
        return sounds.piano(sounds.chords(sounds.CADENCE * 2)), RATE
    return sounds.voice(sounds.melody(sounds.TUNE * 2), vibrato=0.5), RATE


def symbols(mode, samples, rate):
    listener = Listener(medium="audio", mode=mode)
    return [m.symbol for m in listener.feed(Audio(0, samples, rate)) + listener.close() if m.kind == "event"]


@pytest.mark.parametrize("mode", ["speech", "chords", "melody"])
def test_wild_samples_are_heard_as_silence_and_the_scale_of_integers_as_sound(mode):
    samples, rate = sound_of(mode)
    places = rate + 700 * np.arange(len(WILD))
    samples[places] = 0
    clean = symbols(mode, samples, rate)
    assert symbols(mode, samples * 32768, rate)[-6:] == clean[-6:] and len(clean) >= 10
    samples[places] = WILD
    assert symbols(mode, samples, rate) == clean


def test_bytes_that_are_no_samples_do_not_open_the_way_for_spikes():
    garbage = np.frombuffer(np.random.default_rng(0).bytes(400_000), np.float32)
    assert np.abs(Despiker().clean(garbage)).max() <= 100


def test_block_size_changes_nothing_in_despiking():
    samples = np.random.default_rng(0).normal(size=9000) * 300
    samples[::50] = np.nan
    despiker = Despiker()
    parts = [despiker.clean(samples[first : first + 77]) for first in range(0, len(samples), 77)]
    assert np.array_equal(np.concatenate(parts), whole := Despiker().clean(samples))
    assert np.abs(whole[:2000]).max() <= 100 < np.abs(whole[4000:]).max()


def statuses(samples, rate, **settings):
    """After each block of a live stream."""

    async def run():
        listener = Listener(Settings(**settings), medium="audio")
        stream = Stream(Settings(**settings), listener, "audio", "test", [], paced=True)
        return [stream.feed(block) or stream.status() for block in blocks(samples, rate, rate // 10)]

    return asyncio.run(run())


def test_no_status_holds_what_is_not_a_number():
    samples = np.repeat(np.array([np.nan, np.inf, 0.1, 1e30], np.float32), RATE)
    found = statuses(samples, RATE)
    json.dumps(found, allow_nan=False)
    assert (found[0]["input_level"], found[-1]["input_level"]) == (0, pytest.approx(2 / 3, abs=0.01))


@pytest.mark.parametrize("mode", ["speech", "chords", "melody"])
def test_music_with_no_mode_gets_a_hint(mode, tmp_path, caplog):
    samples, rate = sound_of(mode)
    soundfile.write(path := tmp_path / "a.wav", samples, rate)
    list(analyze(path, Settings(mode="speech")))
    assert "mode" not in statuses(samples, rate, mode="speech")[-1]["problems"] and not caplog.text
    list(analyze(path))
    assert ("give --mode" in caplog.text) == ("mode" in statuses(samples, rate)[-1]["problems"]) == (mode != "speech")


def test_training_on_music_with_no_mode_gets_the_hint(tmp_path, caplog):
    for mode in ("speech", "chords"):
        soundfile.write(tmp_path / f"{mode}.wav", *sound_of(mode))
    read_pieces([tmp_path])
    assert [text.partition(":")[0] for text in caplog.messages if "--mode" in text] == ["chords"]


@pytest.mark.parametrize("hum", [0, 0.003, 0.03])
def test_a_room_is_not_music(hum):
    t = np.arange(12 * RATE) / RATE
    room = np.random.default_rng(0).normal(0, 0.003, len(t)) + hum * sum(np.sin(100 * np.pi * n * t) for n in range(9))
    assert not any(status["problems"] for status in statuses(room, RATE))


def test_real_speech_is_not_music_and_a_real_piano_is(data):
    speech = reading(data / "train/speech/emodb-de", 12)[0]
    assert not any(status["problems"] for status in statuses(speech, RATE))
    piano = soundfile.read(sorted(data.glob("check/audio/piano/*.flac"))[0], dtype="float32")
    assert any("mode" in status["problems"] for status in statuses(*piano))
