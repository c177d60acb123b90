"""Listing, opening and closing ports. scripts/rigs/on_alsa.py does more of this, on the ALSA sequencer."""

import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.devices import midi_ports
from forehear.io.devices.midi_ports import MidiSystem, apis, client, free, listing
from forehear.live import doctor
from forehear.live.inputs.midi_feed import Playing
from tests.support.rig import wait_for

pytest_plugins = ["tests.support.rig"]


class Interrupted:
    """A real client, between whose counting and naming of ports something happens once."""

    def __init__(self, real, happen):
        self._real, self._pending = real, [happen]

    def __getattr__(self, name):
        return getattr(self._real, name)

    def get_port_name(self, number, encoding):
        while self._pending:
            self._pending.pop()()
        return self._real.get_port_name(number, encoding=encoding)


def test_a_port_that_vanishes_during_a_scan_leaves_the_others_listed(keyboard):
    leaving = keyboard("leaving")
    keyboard("Flügel")
    scanner = client("in", apis("jack")["jack"])
    try:
        assert listing(Interrupted(scanner, leaving.unplug)) == {0: "Flügel:out"}
    finally:
        free(scanner)


def test_a_port_is_opened_by_its_name_when_its_number_has_changed(keyboard):
    leaving, keys, _ = map(keyboard, ("leaving", "keys", "other"))
    with closing(MidiSystem("jack")) as system:
        port, received = system.ports()[1], []
        leaving.unplug()
        connection = system.open(port, lambda stamp, data: received.append(data))
        wait_for(lambda: keys.press([60]) or received)
        assert port.name == "keys:out" and system.holds(connection, system.ports())
        free(connection.client)


def test_a_port_that_cannot_be_closed_is_never_touched_again():
    """As on Windows after unplugging, where a second try frees the same memory twice."""
    rtmidi, calls = pytest.importorskip("rtmidi"), []

    def close_port():
        calls.append("close")
        raise rtmidi.SystemError("error closing Windows MM MIDI input port (midiInUnprepareHeader).")

    port = SimpleNamespace(is_deleted=False, close_port=close_port, delete=lambda: calls.append("delete"))
    free(port)
    free(port)
    assert calls == ["close"]


def test_each_system_has_the_name_that_the_settings_give_it(monkeypatch):
    rtmidi = pytest.importorskip("rtmidi")
    every = [rtmidi.API_LINUX_ALSA, rtmidi.API_UNIX_JACK, rtmidi.API_MACOSX_CORE, rtmidi.API_WINDOWS_MM]
    monkeypatch.setattr(rtmidi, "get_compiled_api", lambda: every)
    assert [Settings(midi={"api": name}).midi.api for name in apis()] == ["alsa", "jack", "coremidi", "winmm"]


def test_a_python_with_no_build_of_rtmidi_is_told_what_to_type(monkeypatch):
    monkeypatch.setitem(sys.modules, "rtmidi", None)
    monkeypatch.setattr(midi_ports, "NO_WHEELS_FROM", sys.version_info[:2])
    with pytest.raises(InputError, match=r"`uv run --python 3\.12 forehear listen`") as refusal:
        apis()
    finding = next(finding for finding in doctor.examine(Settings()) if finding.topic == "MIDI")
    assert (finding.well, finding.text) == (False, str(refusal.value))


def test_a_port_has_a_part_in_the_music_while_it_played_last_or_holds_something():
    playing = Playing()
    for port, *data in (
        ("keys", 0x90, 60, 80),
        ("pedal", 0xB0, 64, 127),
        ("pads", 0xB0, 7, 99),
        ("horn", 0x91, 72, 80),
    ):
        playing.hear(port, bytes(data))
    assert [playing.involves([port]) for port in ("keys", "pedal", "pads", "horn")] == [True, True, False, True]
    for port, *data in (("keys", 0x80, 60, 0), ("pedal", 0xB0, 64, 0), ("horn", 0x91, 72, 0)):
        playing.hear(port, bytes(data))
    assert [playing.involves([port]) for port in ("keys", "pedal", "horn")] == [False, False, True]
