"""Sound through a real PulseAudio virtual microphone."""

import signal
import tempfile
import time

import numpy as np
import pytest
import soundfile
import soxr

from forehear.io.formats.textgrid import read_textgrid
from forehear.io.takes import read_take
from tests.support import espeak, sounds
from tests.support.rig import Pulse, analyzed, assert_refused, bare, ended, wait_for

pytest_plugins = ["tests.support.rig"]

RATE = 48_000


@pytest.fixture
def listen(mosquitto, forehear, tmp_path):
    def start(server, *flags, env=None):
        flags = ("--audio", "--device", "vmic", "--mqtt", mosquitto.url, "--record", tmp_path / "takes", *flags)
        return forehear("listen", *flags, env={**server.env, **(env or {})})

    return start


def take(folder):
    return next((folder / "takes").iterdir())


def sound(path, samples):
    soundfile.write(path, samples, RATE, "PCM_16")
    return path


def tone(seconds, hertz=440.0, size=0.3):
    return size * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)


def settle(heard, seconds=0.7):
    """Wait until the stream has gone on for this long."""
    t = wait_for(heard.status)["t"] + 1
    wait_for(lambda: heard.status()["t"] > t + seconds)


def test_speech_gives_the_labels_that_analyze_gives_for_its_recording(pulse, heard, listen, forehear, tmp_path):
    speech = soxr.resample(espeak.talk(2), espeak.RATE, RATE)
    run = listen(pulse).ready()
    pulse.play(sound(tmp_path / "speech.wav", 0.5 * speech / abs(speech).max()))
    settle(heard, 0)
    assert run.stop() == 0
    status = ended(heard, "vmic")
    labels = heard.of("labels")
    assert len(labels) >= 12 and any(one["accent"] for one in labels) and any(one["boundary"] for one in labels)
    assert max(one["input_level"] for one in heard.of("status")) > 0.7
    assert bare(analyzed(forehear, take(tmp_path))) == bare(heard.records)
    if not status["dropped"]["input"]:  # a plain sound file has no place for gaps
        assert bare(analyzed(forehear, take(tmp_path) / "audio.wav")) == bare(heard.records)
    tiers = {tier.name: tier.spans for tier in read_textgrid(take(tmp_path) / "audio.TextGrid")}
    assert [span.text for span in tiers["events"]] == [event["symbol"] for event in heard.of("event")]


def test_a_rendered_piece_gives_chords(pulse, heard, listen, forehear, tmp_path):
    run = listen(pulse, "--mode", "chords").ready()
    pulse.play(sound(tmp_path / "piece.wav", sounds.piano(sounds.chords(sounds.CADENCE), rate=RATE)))
    assert run.stop() == 0
    ended(heard)
    assert [event["symbol"] for event in heard.of("event")] == [name for name, _ in sounds.CADENCE]
    assert heard.of("note") and bare(analyzed(forehear, take(tmp_path))) == bare(heard.records)


def test_a_chosen_channel_is_recorded_untouched_and_outlasts_a_kill(program, heard, listen, tmp_path):
    program("pulseaudio")
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (RATE, 2))
    played = soundfile.read(sound(tmp_path / "stereo.wav", noise), dtype="float32")[0][:, 1]
    with tempfile.TemporaryDirectory() as folder, Pulse(folder, channels=2) as pulse:
        assert_refused(listen(pulse, "--channel", 999), "vmic", "999")
        run = listen(pulse, "--channel", 2).ready()
        pulse.play(tmp_path / "stereo.wav")
        settle(heard, 0)
        run.process.kill()
        run.wait()
    recorded, rate = soundfile.read(take(tmp_path) / "audio.wav", dtype="float32")
    assert read_take(take(tmp_path)).source.end >= len(recorded) / rate > heard.of("status")[-2]["t"] - 1
    assert rate == RATE
    assert played[RATE // 2 :][:1000].tobytes() in recorded.tobytes()


def test_silence_and_clipping_are_warned_of(pulse, heard, listen, tmp_path):
    run = listen(pulse).says("the input is silent")
    pulse.play(sound(tmp_path / "loud.wav", tone(0.5, size=3).clip(-1, 1)))
    run.says("clipping")
    wait_for(lambda: "clipping" in heard.status()["problems"].get("sound", ""))


def test_the_clock_stays_true_through_a_lost_device_and_a_suspension(pulse, heard, listen, forehear, tmp_path):
    run = listen(pulse, "--mode", "melody").ready()
    note = sound(tmp_path / "note.wav", tone(0.5))

    def hear_a_note():
        """It is stamped with the time at which it was played."""
        count, began = len(heard.of("event")), time.time()
        pulse.play(note)
        wait_for(lambda: len(heard.of("event")) > count)
        assert began - 0.5 < epoch + heard.of("event")[count]["t"] < time.time()

    epoch = wait_for(heard.status)["epoch"]
    hear_a_note()
    pulse.stop()
    wait_for(lambda: heard.status()["state"] == "waiting")
    assert "vmic is gone" in heard.status()["problems"]["input"]
    time.sleep(1.5)
    pulse.start()
    wait_for(lambda: heard.status()["state"] == "listening")
    hear_a_note()
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    run.process.send_signal(signal.SIGCONT)
    settle(heard, 3)
    hear_a_note()
    assert run.stop() == 0
    assert ended(heard)["dropped"]["input"] and any(mark["what"] == "gap" for mark in heard.of("mark"))
    assert bare(analyzed(forehear, take(tmp_path))) == bare(heard.records)
