"""Ports and audio inputs under the names that each system gives them."""

import pytest

from forehear.errors import InputError
from forehear.io.devices import microphone
from forehear.io.devices.microphone import Device
from forehear.io.devices.midi_ports import virtual_name
from forehear.io.devices.port_names import NamedPort, choose, read_ports

KEYS = "Keystation 49 MK3"


def ports(api, *names):
    return read_ports(api, {n: f"{name} {n}" if api == "winmm" else name for n, name in enumerate(names)})


def alsa(client, number, *names):
    return [f"{client}:{client} {name} {number}:{n}" for n, name in enumerate(names or ["MIDI 1"])]


KEYBOARDS = [
    ("alsa", "keystation", alsa(KEYS, 24, "MIDI 1", "MIDI 2")),
    ("alsa", "launchkey", alsa("Launchkey Mini MK3", 28, "Launchkey Mi", "Launchkey Mi")),
    ("jack", "keystation", [f"a2j:{KEYS} [24] (capture): {KEYS} MIDI {n}" for n in (1, 2)]),
    ("jack", "keystation", [f"Midi-Bridge:{KEYS} MIDI {n} (capture)" for n in (1, 2)]),
    ("winmm", "keystation", [KEYS, f"MIDIIN2 ({KEYS})"]),
    ("winmm", KEYS, [f"2- {KEYS}", f"MIDIIN2 (2- {KEYS})"]),
    ("winmm", "keylab", ["Arturia KeyLab Essential 49", "MIDIIN2 (Arturia KeyLab Essenti"]),
    ("coremidi", "keystation", [f"{KEYS} (USB MIDI)", f"{KEYS} (Transport)"]),
    ("coremidi", "minilab", ["Minilab3 MIDI", "Minilab3 DIN THRU", "Minilab3 MCU/HUI", "Minilab3 ALV"]),
    ("coremidi", "kontrol", ["KOMPLETE KONTROL A61 MIDI", "KOMPLETE KONTROL A61 DAW"]),
]


@pytest.mark.parametrize(("api", "part", "names"), KEYBOARDS)
def test_a_keyboard_is_its_first_port_and_its_buttons_are_no_instrument(api, part, names):
    found = ports(api, *names)
    assert choose(found, part, "input").name == names[0]
    assert [port.name for port in found if port.instrument] == names[:1]
    assert choose(found, names[1], "input").name == names[1]


@pytest.mark.parametrize(
    ("api", "part", "names"),
    [
        ("winmm", "loopMIDI", ["loopMIDI Port", "loopMIDI Port 1"]),
        ("winmm", "midisport", ["MIDISPORT 2x2", "MIDIIN2 (MIDISPORT 2x2)"]),
        ("coremidi", "iac", ["IAC Driver Bus 1", "IAC Driver Bus 2", "IAC Driver DAW"]),
        ("coremidi", "midisport", ["MIDISPORT 2x2 Port A", "MIDISPORT 2x2 Port B"]),
        ("alsa", "midisport", alsa("MidiSport 2x2", 20, "MIDI 1", "MIDI 2")),
        ("winmm", "from", ["From DAW", "To DAW"]),
    ],
)
def test_every_port_of_an_interface_or_a_bus_may_carry_music(api, part, names):
    found = ports(api, *names)
    assert all(port.instrument for port in found)
    assert choose(found, part, "input").name == names[0]


@pytest.mark.parametrize(
    ("api", "part", "names"),
    [
        ("alsa", "keystation", [*alsa(KEYS, 24, "MIDI 1", "MIDI 2"), *alsa(KEYS, 28)]),
        ("coremidi", "keystation", ["Keystation 49", "Keystation 61"]),
        ("coremidi", "prophet", ["Prophet 5", "Prophet 6"]),
        ("jack", "capture", ["system:midi_capture_1", "system:midi_capture_2"]),
        ("winmm", "keystation", [KEYS, f"MIDIIN2 ({KEYS})", f"2- {KEYS}"]),
    ],
)
def test_two_instruments_are_never_taken_for_one(api, part, names):
    with pytest.raises(InputError, match="fits more than one") as refusal:
        choose(ports(api, *names), part, "input")
    assert repr(names[0]) in str(refusal.value) and repr(names[-1]) in str(refusal.value)


def test_names_are_matched_as_doctor_gives_them_and_as_people_type_them():
    found = ports("winmm", "Piano", "Piano 2", "Flu\u0308gel")
    assert [choose(found, part, "input").number for part in ("PIANO", "piano 2", "Piano 0", "flügel")] == [0, 1, 0, 2]


def test_identical_keyboards_on_a_mac_are_two_ports_and_neither_is_trusted_when_one_leaves():
    both = ports("coremidi", "Piano", "Piano")
    assert [port.name for port in both if port.instrument] == ["Piano", "Piano #2"]
    assert choose(both, "piano #2", "input").number == 1
    assert ports("coremidi", "Piano")[0] not in both


def test_on_windows_a_port_stays_itself_when_an_earlier_one_leaves():
    assert ports("winmm", "Pads", KEYS)[1] == ports("winmm", KEYS)[0]


def followed(api, part, *scans):
    """The name of the port in each scan after the first, or None while it is away."""
    first = ports(api, *scans[0])
    named = NamedPort(part, choose(first, part, "input"), first)
    return [named.port.name if named.follow(ports(api, *scan)) else None for scan in scans[1:]]


def test_a_port_is_found_again_in_another_socket():
    moved = [f"2- {KEYS}", f"MIDIIN2 (2- {KEYS})"]
    assert followed("winmm", f"{KEYS} 0", [KEYS, f"MIDIIN2 ({KEYS})"], [], moved) == [None, moved[0]]
    moved = alsa("Launchkey Mini MK3", 32, "Launchkey Mi", "Launchkey Mi")
    assert followed("alsa", "launchkey", KEYBOARDS[1][2], KEYBOARDS[1][2][1:], moved) == [None, moved[0]]


def test_a_spare_may_stand_in_but_not_an_instrument_that_was_there_beside_it():
    assert followed("coremidi", "keystation", ["Keystation 49"], [], ["Keystation 61"]) == [None, "Keystation 61"]
    scans = ["Piano", "Piano Two"], ["Piano Two"], [], ["Piano Two"], ["Piano Two", "Piano"]
    assert followed("coremidi", "piano", *scans) == [None, None, None, "Piano"]
    left, right, moved = (alsa(KEYS, number)[0] for number in (24, 28, 32))
    assert followed("alsa", "24:0", [left, right], [right], [right, moved]) == [None, moved]


def test_the_virtual_port_on_a_mac_says_whose_it_is():
    assert [virtual_name("coremidi", name) for name in ("in", "Flügel")] == ["forehear:in", "forehear:Flugel"]


def test_an_audio_input_with_several_ways_to_it_is_one_input():
    card = Device("Scarlett 2i2 USB: Audio (hw:1,0)", microphone.ALSA, 44100, 2)
    served = Device("Scarlett 2i2 USB Analog Stereo", microphone.SERVER, 48000, 2)
    monitor = Device("Monitor of Scarlett 2i2 USB Analog Stereo", microphone.MONITORS, 48000, 2)
    assert microphone.choose([card, served, monitor], "scarlett") == card
    assert microphone.choose([served, monitor], "scarlett") == served
    with pytest.raises(InputError, match="fits more than one audio input"):
        microphone.choose([card, card._replace(name="Scarlett 4i4 USB: Audio (hw:2,0)")], "scarlett")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Scarlett 2i2 USB: Audio (hw:1,0)", "Scarlett 2i2 USB: Audio (hw:2,0)"),
        ("Microphone (Scarlett 2i2 USB)", "Microphone (2- Scarlett 2i2 USB)"),
    ],
)
def test_an_audio_input_is_found_again_in_another_socket(before, after):
    gone, back, other = (Device(name, "any", 48000, 2) for name in (before, after, "Microphone (Webcam)"))
    assert microphone.returned(gone, [other, back]) == back and microphone.returned(gone, [other]) is None
