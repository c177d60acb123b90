"""The outputs as part of the running service."""

import math
import socket

import pytest
from pythonosc.osc_message import OscMessage

from forehear.io.devices.midi_ports import apis, client, free
from forehear.symbols import NAMES
from tests.support.rig import HOST, wait_for

pytest_plugins = ["tests.support.rig"]


def test_osc_carries_what_mqtt_does_and_the_distribution_on_request(mosquitto, heard, forehear):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((HOST, 0))
        udp.settimeout(120)
        env = {"FOREHEAR_PREDICTOR__DISTRIBUTION": "true"}
        forehear("demo", "--speed", 4, "--mqtt", mosquitto.url, "--osc", udp.getsockname()[1], env=env)
        values, events = {}, []
        while len(events) < 4:
            message = OscMessage(udp.recv(2000))
            values[message.address.removeprefix("/forehear/demo/")] = message.params
            if message.address == "/forehear/demo/event":
                events.append(dict(values))
    wait_for(lambda: len(heard.of("event")) >= 4)
    for osc, mqtt in zip(events, heard.of("event"), strict=False):
        assert osc["event"][0] == osc["seq"][0] == mqtt["seq"]
        assert osc["event"][3:5] == [mqtt["symbol"], pytest.approx(mqtt["surprise"])]
        assert math.fsum(osc["distribution"]) == pytest.approx(1, abs=1e-3)
        likeliest, p = osc["next"][:2]
        assert osc["distribution"][NAMES["chords"].index(likeliest)] == pytest.approx(p, abs=1e-3)


def test_triggers_that_come_back_through_midi_thru_are_not_heard(keyboard, mosquitto, heard, forehear, tmp_path):
    (tmp_path / "out.toml").write_text('[[midi_out.triggers]]\nvalue = "level"\nabove = -1\nnote = 100\n')
    keys, thru = keyboard("keys"), keyboard("thru")
    forehear("listen", "--midi", "--mode", "melody", "--mqtt", mosquitto.url, "--config", "out.toml").ready()
    returned, synth = [], client("in", apis("jack")["jack"], "synth")

    def pass_on(received, _):
        thru.send(*received[0])
        returned.append(received[0])

    try:
        synth.set_callback(pass_on)
        synth.open_port(synth.get_ports().index("forehear-out:forehear-out"))
        played = 0
        while len(returned) < 4:
            keys.press([60 + played % 2])
            played += 1
            wait_for(lambda played=played: len(heard.of("event")) >= played)
            keys.release([60 + (played - 1) % 2])
        thru.press([72])
        wait_for(lambda: heard.of("event")[-1]["pitch"] == 72)
    finally:
        free(synth)
    assert [event["pitch"] for event in heard.of("event")] == [60 + n % 2 for n in range(played)] + [72]
