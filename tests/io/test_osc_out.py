"""OSC out, as python-osc reads it and liblo writes it."""

import asyncio
import socket
import subprocess
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_message import OscMessage

from forehear.config.settings import Settings, load_settings
from forehear.errors import InputError
from forehear.io.net.osc_out import packets
from forehear.live.outputs.osc import OscSink
from tests.support.records import NEXT, chunk, colour, event, guess, labels, mark, status
from tests.support.rig import HOST


def read(record):
    return [(message.address, message.params) for message in map(OscMessage, packets(record))]


def deliver(sink, *records):
    async def run():
        task = asyncio.create_task(sink.run())
        for record in records:
            sink.put(record)
        await sink.flush()
        task.cancel()

    asyncio.run(run())
    sink.close()


def osc_sink(*to, **more):
    return OscSink(Settings(osc={"to": to}, live={"stale_after": 600}, **more))


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((HOST, 0))
        udp.settimeout(60)
        yield udp


def test_an_event_is_its_values_and_then_one_list():
    *values, whole = read(event(7, "Db:7", t=1.5, t_known=1.75, chunk_start=True, pitches=(49, 53), held=False))
    ahead = [item for pair in NEXT for item in pair]
    rest = ["root", 1, "type", "7", "pitches", 49, 53, "held", 0]
    assert whole == (
        "/forehear/piano/event",
        [7, 1.5, 1.75, "Db:7", 3.5, 4.25, 0.25, 5.0, 3.0, 1, 3.0, *ahead, *rest],
    )
    values = {address.removeprefix("/forehear/piano/"): params for address, params in values}
    assert (values["surprise"], values["entropy"], values["symbol"], values["next"]) == ([3.5], [4.25], ["Db:7"], ahead)
    assert set(values) == set(event(pitches=(1,), held=False)) - {"v", "kind", "stream", "run"}


@pytest.mark.parametrize(
    ("record", "address", "value", "whole"),
    [
        (labels(3, accent=True), "labels/accent", [1], [3, 3, 4, 4, 1, 0.125, 0, 0.375]),
        (
            labels(0, painte={"d": 120.0}),
            "labels/painte/d",
            [120],
            [0, 0, 1, 1, 0, 0.125, 0, 0.375, "painte/d", 120],
        ),
        (guess(), "guess/name", ["Am7"], [0.5, 0.5, "A:min7", "Am7", 0.5, 6, 0.75]),
        (colour(), "colour/bass", [50], [0.5, 0.5, 0, "Dm9", 50, 6, 0.25, "pitches", 50, 60, 64, 65]),
        (chunk(2, 5), "chunk/last_seq", [5], [2, 2, 6, 6, 5, 4.5, 1]),
        (mark("marker", 2.0, text="Brücke"), "mark/text", ["Brücke"], ["marker", 2, 2, "text", "Brücke"]),
        (mark("marker", text="a\0b"), "mark/text", ["a b"], ["marker", 0, 0, "text", "a b"]),
        (
            {"kind": "note", "stream": "piano", "t": 1.0, "t_known": 2.0, "pitch": 60, "velocity": 9},
            "note/pitch",
            [60],
            [60, 1, 2, 9],
        ),
    ],
)
def test_other_kinds_lie_under_their_name(record, address, value, whole):
    messages = read(record)
    assert dict(messages)[f"/forehear/piano/{address}"] == value
    assert messages[-1] == (f"/forehear/piano/{record['kind']}", whole)


def test_the_distribution_is_sent_when_the_event_has_one_and_fits_an_ethernet_frame():
    shares = [n / 16384 for n in range(145)]
    record = event(distribution=shares, pitches=(48, 55, 60, 64, 67, 72), bass=48, confidence=0.5, held=False)
    record |= {"expected": NEXT, "rank": 0.5, "key": "F#:min", "name": "C#7#5b9#9/G#", "numeral": "V+7/iii"}
    record |= {"tension": 0.5, "echo": 1.0, "echo_shift": 2}
    assert dict(read(record))["/forehear/piano/distribution"] == shares
    assert max(map(len, packets(record))) <= 1472
    assert "/forehear/piano/distribution" not in dict(read(event()))


@given(st.text(min_size=1, max_size=20))
def test_any_name_is_one_part_of_a_legal_address(name):
    address, _ = read(event(stream=name))[-1]
    _, _, part, _ = address.split("/")
    assert unquote(part) == name
    assert part.isascii() and part.isprintable() and not set(part) & set(" #*,?[]{}")


def test_every_packet_is_byte_for_byte_what_liblo_writes(program):
    datagrams = [*packets(event(pitches=(60, 64))), *packets(labels(accent=True)), *packets(status())]
    for datagram in datagrams:
        message = OscMessage(datagram)
        tags = "".join({int: "i", float: "f", str: "s"}[type(value)] for value in message.params)
        command = [program("oscsend"), "-", message.address, tags, *map(str, message.params)]
        assert subprocess.run(command, capture_output=True, check=True).stdout == datagram


def test_a_receiver_that_fails_does_not_stop_the_others(receiver):
    sink = osc_sink(f"127.0.0.2:{receiver.getsockname()[1]}", f"{HOST}:{receiver.getsockname()[1]}")
    sink._receivers[0].close()
    deliver(sink, event())
    assert [receiver.recv(2000) for _ in packets(event())] == packets(event())
    assert sink.dropped == 1
    assert sink.problem.startswith("127.0.0.2:")


def test_nothing_is_dropped_while_nobody_listens(receiver):
    sink = osc_sink(str(receiver.getsockname()[1]))
    receiver.close()
    deliver(sink, event(0), event(1))
    assert (sink.dropped, sink.problem) == (0, None)


def test_it_will_not_send_to_its_own_input():
    with pytest.raises(InputError, match="would hear itself"):
        osc_sink("localhost:9000", control={"osc_port": 9000})


@pytest.mark.parametrize("text", ["localhost", "127.0.0.1:0", "127.0.0.1:70000", "127.0.0.1:nine", "a:1/b", ""])
def test_a_bad_address_is_named(text):
    with pytest.raises(InputError, match=r"osc\.to: .* is not HOST:PORT"):
        load_settings(flags={"osc": {"to": text}})
