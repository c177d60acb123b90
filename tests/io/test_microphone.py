"""Which sound a device gives, behind a real PulseAudio."""

import re
import tempfile
from contextlib import ExitStack, closing

import numpy as np
import pytest
import soundfile

from forehear.io.devices import microphone, sound_server
from forehear.io.devices.microphone import Device, Microphone
from tests.support.rig import Pulse, assert_refused, wait_for

pytest_plugins = ["tests.support.rig"]


@pytest.fixture
def server(program, monkeypatch):
    """Starts one, which this process then uses."""
    program("pulseaudio")
    with ExitStack() as stack:

        def start(**options):
            pulse = stack.enter_context(Pulse(stack.enter_context(tempfile.TemporaryDirectory()), **options))
            monkeypatch.setenv("PULSE_SERVER", pulse.env["PULSE_SERVER"])
            return pulse

        yield start


def served(name):
    source = next(source for source in sound_server.sources([])[0] if source.name == name)
    return Device("input", microphone.SERVER, source.rate, len(source.positions), source=source)


@pytest.mark.parametrize(("count", "channels"), [(1, [0]), (2, [0]), (2, [1]), (8, [2]), (8, [7, 5, 0])])
def test_each_channel_comes_by_itself_and_untouched(count, channels, server, tmp_path):
    pulse, blocks = server(channels=count), []
    noise = np.random.default_rng(0).integers(-9000, 9000, (12_000, count), np.int16)
    soundfile.write(tmp_path / "noise.wav", noise, 48_000)
    played = (noise[6000:7000, channels] / np.float32(32768)).tobytes()
    with closing(Microphone(served(b"rig.monitor"), channels, blocks.append)):
        pulse.play(tmp_path / "noise.wav")
        wait_for(lambda: played in b"".join(block.samples.tobytes() for block in list(blocks)), 10)


def test_a_microphone_that_is_unplugged_is_not_replaced_by_another(server):
    pulse = server()
    module = pulse.pactl("load-module", "module-null-source", "source_name=usb").strip()
    device = served(b"usb")
    with closing(Microphone(device, [0], lambda block: None)) as opened:
        pulse.pactl("unload-module", module)
        wait_for(lambda: opened.finished, 10)
    assert microphone.returned(device, [served(b"rig.monitor")]) is None


def test_the_server_sends_sound_every_10_ms(server):
    pulse = server()
    with closing(Microphone(served(b"rig.monitor"), [0], lambda block: None)):
        assert re.search(r"configured (\d+) usec", pulse.pactl("list", "sources"))[1] == "10000"


def test_a_plug_in_has_the_rate_and_channels_of_the_source_behind_it(server, forehear):
    pulse = server(rate=32_000, channels=2)
    doctor = forehear("doctor", env=pulse.env)
    assert doctor.wait() == 0 and "vmic: 2 ch, 32000 Hz" in doctor.out
    assert_refused(forehear("listen", "--audio", "--device", "vmic", "--channel", 3, env=pulse.env), "it has 2")


def test_doctor_tells_a_microphone_that_gives_only_zeros(server, forehear):
    pulse = server()
    pulse.pactl("load-module", "module-sine-source", "source_name=hum")
    for source, silent in (("rig.monitor", True), ("hum", False)):
        pulse.pactl("set-default-source", source)
        doctor = forehear("doctor", env=pulse.env)
        assert doctor.wait() == 0 and ("gives nothing but silence" in doctor.out) == silent, doctor.out
