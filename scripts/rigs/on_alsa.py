"""forehear on the ALSA sequencer, with a USB keyboard that unplugs. `scripts/rigs/alsa` runs these in qemu."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import rtmidi
import sounddevice

from forehear.io.devices.microphone import Microphone, find_device
from forehear.io.devices.midi_out import MidiOutput
from forehear.io.devices.midi_ports import MidiSystem, free
from forehear.io.devices.port_names import choose
from tests.support.rig import AM, C, F, G, Keyboard, ended, gaps, play, wait_for

pytest_plugins = ["tests.conftest", "tests.support.rig"]

assert os.environ.get("IN_ALSA_RIG"), "these checks make USB devices, and are for the guest of scripts/rigs/alsa"

PRODUCT = "Keystation 49 MK3"
CHORDS = {"C:maj": C, "G:maj": G, "A:min": AM, "F:maj": F}
PLAY_BUTTON = 94


class UsbKeyboard(Keyboard):
    """A USB gadget on a virtual bus, which the kernel's own USB driver finds. Its second port is for transport."""

    def __init__(self):
        self.port = self.buttons = None
        self._gadget = gadget = Path("/sys/kernel/config/usb_gadget/keys")
        if not gadget.exists():
            for folder in ("strings/0x409", "configs/c.1", "functions/midi.0"):
                (gadget / folder).mkdir(parents=True)
            settings = {"idVendor": "0x1d6b", "idProduct": "0x0104", "strings/0x409/product": PRODUCT}
            for name, value in {
                **settings,
                "functions/midi.0/in_ports": "2",
                "functions/midi.0/out_ports": "2",
            }.items():
                (gadget / name).write_text(value)
            (gadget / "configs/c.1/midi.0").symlink_to(gadget / "functions/midi.0")

    def plug(self):
        others = ports_named("f_midi")
        (self._gadget / "UDC").write_text("dummy_udc.0")
        wait_for(lambda: len(ports_named(PRODUCT)) == 2)
        # What is sent to the gadget's side of the cable comes out of the keyboard.
        self.port, self.buttons = (opened(name) for name in ports_named("f_midi") if name not in others)
        return self

    def unplug(self):
        if self.port is not None:
            for port in (self.port, self.buttons):
                free(port)
            self.port = None
            (self._gadget / "UDC").write_text("\n")
            wait_for(lambda: not ports_named(PRODUCT))


def ports_named(part):
    with closing(MidiSystem("alsa", "out")) as system:
        return [port.name for port in system.ports() if part in port.name]


def opened(name):
    client = rtmidi.MidiOut(name="forehear-rig")  # a name that `listen` passes over, so it hears only the USB side
    return client.open_port(client.get_ports().index(name))


def connected(part):
    """Whether anything is subscribed to the first port of this client, as the kernel tells it."""
    clients = Path("/proc/asound/seq/clients").read_text().split("\nClient ")
    return any("Connecting To" in client.split("\n  Port ")[1] for client in clients if part in client.split("\n")[0])


@contextmanager
def ports_coming_and_going():
    """Another program that opens and closes ports without a pause. They come before any that is made later."""
    script = """import rtmidi
ports = [rtmidi.MidiOut(name="busy") for _ in range(3)]
print(flush=True)
while True:
    for n, port in enumerate(ports):
        ports[n] = port.delete() or rtmidi.MidiOut(name="busy").open_virtual_port("out")
"""
    with subprocess.Popen(["nice", sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield
            assert process.poll() is None
        finally:
            process.kill()


@pytest.fixture
def usb():
    keys = UsbKeyboard()
    yield keys
    keys.unplug()


@pytest.fixture
def listen(mosquitto, forehear):
    def start(*flags):
        run = forehear("listen", "--mqtt", mosquitto.url, *flags).ready()
        assert "compiling" not in run.err, "the rig compiled the kernels for the guest in vain"
        return run

    return start


@pytest.mark.parametrize("flags", [(), ("--device", "keystation")], ids=["any device", "--device"])
def test_a_usb_keyboard_is_heard_through_every_unplugging(flags, usb, heard, listen):
    usb.plug()
    run = listen(*flags)
    chords, played = itertools.cycle(CHORDS), []

    def strike():
        """The chord is left down, so the next is heard rightly only if the unplugging has released it."""
        wait_for(lambda: connected(PRODUCT), 60)
        played.append(next(chords))
        usb.press(CHORDS[played[-1]])
        wait_for(lambda: len(heard.of("event")) >= len(played), 60)
        assert [event["symbol"] for event in heard.of("event")] == played
        assert len(gaps(heard)) == len(played) - 1

    def slowly():
        usb.unplug()
        if flags:
            wait_for(lambda: f"{PRODUCT} MIDI 1" in heard.status()["problems"].get("input", ""), 60)
        time.sleep(4)
        usb.plug()

    def quickly():
        usb.unplug()
        usb.plug()

    def between_two_polls():
        before = ports_named(PRODUCT)
        run.process.send_signal(signal.SIGSTOP)
        quickly()
        run.process.send_signal(signal.SIGCONT)
        assert ports_named(PRODUCT) == before

    def under_another_number():
        before = ports_named(PRODUCT)
        usb.unplug()
        with sound_cards_in_the_way():
            usb.plug()
        assert ports_named(PRODUCT) != before

    strike()
    usb.buttons.send_message([0x90, PLAY_BUTTON, 127])
    usb.buttons.send_message([0x90, 61, 127])
    time.sleep(2)  # if they were heard, they would make a chord
    for unplugging in (slowly, quickly, between_two_polls, under_another_number):
        unplugging()
        strike()
    with ports_coming_and_going():
        time.sleep(5)
        assert len(gaps(heard)) == len(played) - 1
        for unplugging in (quickly, between_two_polls):
            unplugging()
            strike()
    assert run.stop() == 0 and "Traceback" not in run.err, run.err
    assert ended(heard)["events"] == len(played) == 7


@contextmanager
def sound_cards_in_the_way():
    """A second gadget takes the card numbers that the keyboard had."""
    gadget = Path("/sys/kernel/config/usb_gadget/other")
    for folder in ("configs/c.1", "functions/midi.0"):
        (gadget / folder).mkdir(parents=True, exist_ok=True)
    if not (link := gadget / "configs/c.1/midi.0").is_symlink():
        link.symlink_to(gadget / "functions/midi.0")
    (gadget / "UDC").write_text("dummy_udc.1")
    wait_for(lambda: len(ports_named("")) == 3)
    yield
    (gadget / "UDC").write_text("\n")


def test_a_keyboard_plugged_in_later_and_a_program_that_reopens_its_port_are_heard(usb, heard, listen):
    run = listen("--stream", "band")
    usb.plug()
    wait_for(lambda: connected(PRODUCT), 60)
    assert play(usb, heard, C) == "C:maj"
    for name, chord in (("G:maj", G), ("A:min", AM), ("F:maj", F)):
        program = Keyboard("Flügel", api="alsa")
        wait_for(lambda: connected("Flügel"), 60)
        assert play(program, heard, chord) == name
        program.unplug()
    assert run.stop() == 0 and "now listening to Flügel:out" in run.err


def test_the_port_that_opens_is_the_one_that_was_named_while_others_come_and_go():
    with ports_coming_and_going(), closing(MidiSystem("alsa")) as system:
        keys, received = Keyboard("keys", api="alsa"), []
        for count in range(1, 101):
            port = wait_for(lambda: [port for port in system.ports() if port.name.startswith("keys")])[0]
            connection = system.open(port, lambda stamp, data: received.append(data))
            keys.press([60])
            wait_for(lambda count=count: len(received) == count, 10)
            free(connection.client)
        keys.unplug()


def test_midi_out_reaches_the_keyboard_again_after_an_unseen_unplugging(usb):
    usb.plug()
    with closing(MidiOutput("keystation", "alsa")) as output:
        for value in (1, 2):
            with closing(MidiSystem("alsa")) as system:
                received = []
                ear = system.open(choose(system.ports(), "f_midi", "MIDI input"), lambda _, data: received.append(data))  # noqa: B023
                output.send(bytes([0xBF, 20, value]))
                assert wait_for(lambda received=received: received, 60) == [bytes([0xBF, 20, value])]
                free(ear.client)
            usb.unplug()
            usb.plug()
            output.poll()
            assert not output.is_open
            output.poll()
            assert output.is_open


def test_doctor_lists_the_keyboard_and_says_which_port_is_for_buttons(usb, forehear):
    usb.plug()
    doctor = forehear("doctor")
    assert doctor.wait() == 0
    keys, buttons = (line for line in doctor.out.splitlines() if "MIDI " in line and f"{PRODUCT}:" in line)
    assert keys.endswith("(alsa)") and "buttons for a DAW" in buttons


def test_a_sound_card_gives_each_channel_by_itself_every_10_ms():
    device, blocks = find_device("(hw:0,1)"), []
    levels = np.arange(1, device.channels + 1, dtype=np.float32) / 64
    playing = sounddevice.OutputStream(
        device="(hw:0,0)",
        samplerate=device.rate,
        channels=device.channels,
        latency=0.5,
        callback=lambda out, *_: np.copyto(out, levels),
    )
    with playing, closing(Microphone(device, [2, 0], blocks.append)):
        wait_for(lambda: blocks and blocks[-1].samples.all(), 60)
        lines = Path("/proc/asound/card0/pcm1c/sub0/hw_params").read_text().splitlines()
        assert blocks[-1].samples[0].tolist() == [3 / 64, 1 / 64]
    sizes = {name: value for name, _, value in (line.partition(": ") for line in lines)}
    assert int(sizes["period_size"]) == device.rate // 100 and int(sizes["buffer_size"]) >= 0.08 * device.rate
