"""MIDI controllers and triggers: the mapping by itself, then through real JACK ports."""

import asyncio
import math
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import mido
import pytest

from forehear.config.outputs import MidiOutSettings
from forehear.config.routes import numbers_of
from forehear.config.settings import Settings, load_settings
from forehear.errors import InputError
from forehear.io.devices import midi_out
from forehear.io.devices.midi_ports import apis, client, free
from forehear.live.outputs.midi import MidiSink
from forehear.live.outputs.midi_routes import Routes
from forehear.messages import KINDS
from tests.support.records import chunk, colour, event, guess, labels, mark, status
from tests.support.rig import wait_for

pytest_plugins = ["tests.support.rig"]

LEVEL = {"value": "level", "number": 20, "smoothing": 0}


def routes(**given):
    return Routes(MidiOutSettings(**given))


def parsed(messages):
    """As mido reads them, with channels counted from 1."""
    return [(m.type, m.channel + 1, *m.bytes()[1:]) for m in map(mido.Message.from_bytes, messages)]


def values(messages):
    return [message[-1] for message in parsed(messages)]


@pytest.mark.parametrize(
    ("route", "fields", "sent"),
    [
        ({}, {"level": 1.0}, 127),
        ({"range": [20, 100]}, {"level": 0.25}, 40),
        ({"range": [127, 0]}, {"level": 0.75}, 32),
        ({"value": "surprise"}, {"surprise": 3.0}, 32),
        ({"value": "tension"}, {"tension": 0.25}, 32),
        ({"value": "bass"}, {"bass": 43}, 43),
        ({"value": "root"}, {"root": 11}, 127),
        ({"value": "seq"}, {"seq": 130}, 2),
        ({"value": "echo"}, {"t": 100.0, "echo": 70.0}, 32),
        ({"value": "echo", "rest": 64}, {}, 0),
        ({"value": "echo_shift"}, {"echo_shift": -6}, 32),
        ({"value": "surprise"}, {"surprise": 40.0}, 127),
        ({"value": "entropy", "span": [2, 6], "rest": 64}, {"entropy": 1.0}, 0),
        ({"value": "entropy", "span": [2, 6], "range": [0, 100]}, {"entropy": 5.0}, 75),
    ],
)
def test_a_value_is_scaled_from_its_span_to_the_range(route, fields, sent):
    mapped = routes(controllers=[{**LEVEL, "channel": 3, **route}])
    assert parsed(mapped.feed(event(**fields), 0)) == [("control_change", 3, 20, sent)]
    assert mapped.feed(event(**fields), 1) == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_of_every_kind_can_be_routed(kind):
    assert {"t", "t_known"} <= set(numbers_of(kind))
    for value in numbers_of(kind):
        route = {"kind": kind, "value": value}
        mapped = routes(controllers=[{**LEVEL, **route, "rest": 1}], triggers=[{**route, "note": 60}])
        mapped.feed(event(t=0.0, seq=1, stream="s", level=1 / 127), 0)
        sent = mapped.feed({"kind": kind, "stream": "s", "t": 0.0, value: 1279}, 1)
        assert values(sent)[0] == 127 and parsed(sent)[-1] == ("note_on", 16, 60, 100), value


def test_a_route_reads_events_unless_it_names_another_kind():
    others = [{**LEVEL, "kind": "guess", "number": 21}, {**LEVEL, "kind": "colour", "value": "tension", "number": 22}]
    mapped = routes(controllers=[LEVEL, {**LEVEL, "value": "colour_surprise", "number": 23}, *others])
    assert [message[2:] for message in parsed(mapped.feed(guess(), 0) + mapped.feed(colour(), 1))] == [
        (21, 95),
        (22, 32),
    ]
    assert values(mapped.feed(mark("silence"), 2)) == [0, 0]
    assert routes(enabled=True).feed(guess(level=1.0), 0) == []


def test_a_chunk_that_closes_after_the_silence_strikes_a_note_and_turns_nothing():
    route = {"kind": "chunk", "value": "mean_surprise"}
    mapped = routes(controllers=[{**LEVEL, **route}], triggers=[{**route, "above": 1, "note": 60}])
    assert mapped.feed(event(), 0) == mapped.feed(mark("silence"), 1) == []
    assert parsed(mapped.feed(chunk(0, 0), 1)) == [("note_on", 16, 60, 100)]


def test_doubtful_events_and_their_labels_are_held_back_by_the_gate():
    triggers = [{"value": "accent", "note": 37}, {"value": "rank", "note": 38, "min_confidence": 0}]
    mapped = routes(min_confidence=0.6, controllers=[LEVEL], triggers=triggers)
    assert parsed(mapped.feed(event(0, level=1.0, rank=0.96, confidence=0.5), 0)) == [("note_on", 16, 38, 100)]
    assert values(mapped.feed(event(1, level=1.0, rank=0.9, confidence=0.6), 0)) == [127]
    assert mapped.feed(labels(0, accent=True), 0) == []
    assert parsed(mapped.feed(labels(1, accent=True), 0)) == [("note_on", 16, 37, 100)]
    assert values(mapped.feed(event(2, level=0.25), 0)) == [32], "a symbol has no confidence, and is certain"


def test_smoothing_is_a_time_constant_and_the_target_is_reached():
    mapped = routes(controllers=[{**LEVEL, "smoothing": 0.5}])
    sent = values(mapped.feed(event(level=1.0), 10))
    assert sent, "the first step must not wait"
    for tick in range(1, 400):
        sent += values(mapped.step(10 + tick / 100))
        if tick == 49:
            assert sent[-1] == round(127 * (1 - 1 / math.e))
    assert sent == sorted(set(sent))
    assert (sent[-1], mapped.busy) == (127, False)


@pytest.mark.parametrize("ending", [mark("silence"), mark("gap"), status("waiting"), status("stopped")])
def test_controllers_return_to_rest_and_late_labels_leave_them_there(ending):
    mapped = routes(controllers=[{**LEVEL, "rest": 5}, {**LEVEL, "value": "boundary_strength", "number": 21}])
    mapped.feed(event(level=1.0), 0)
    assert values(mapped.feed(labels(boundary_strength=1.0), 1)) == [127]
    assert mapped.feed(status(), 1) == mapped.feed(mark("marker"), 1) == []
    assert values(mapped.feed(ending, 2)) == [5, 0]
    assert mapped.feed(labels(boundary_strength=1.0), 3) == []


def test_streams_keep_to_their_own_controllers():
    mapped = routes(controllers=[{**LEVEL, "stream": "flute"}, {**LEVEL, "number": 21}])
    assert parsed(mapped.feed(event(level=1.0), 0)) == [("control_change", 16, 21, 127)]
    assert mapped.feed(mark("silence", stream="flute"), 1) == []
    assert values(mapped.feed(event(stream="flute", level=0.25), 2)) == [32, 32]
    assert mapped.feed(mark("silence"), 3) == []


def test_every_trigger_note_is_released_once():
    mapped = routes(triggers=[{"value": "surprise", "above": 8, "note": 49, "velocity": 90, "length": 1}])
    on, off = ("note_on", 16, 49, 90), ("note_off", 16, 49, 63)
    assert mapped.feed(event(surprise=8.0), 0) == []
    assert parsed(mapped.feed(event(surprise=8.5), 0)) == [on]
    assert parsed(mapped.feed(event(surprise=9.0), 0.5)) == [off, on]
    assert mapped.step(1.4) == []
    assert parsed(mapped.step(1.5)) == [off]
    mapped.feed(event(surprise=9.0), 2)
    assert parsed(mapped.stop()) == [off]
    assert not mapped.busy


def test_the_usual_routes_are_the_documented_ones():
    mapped = routes(enabled=True)
    sent = mapped.feed(event(level=0.96, chunk_start=True), 0) + mapped.feed(labels(accent=True, boundary=True), 0)
    assert [message[1:3] for message in parsed(sent)] == [(16, number) for number in (20, 21, 36, 39, 37, 38)]


def test_the_example_file_turns_midi_out_on():
    assert load_settings(Path(__file__).parents[2] / "examples/controllers.toml").midi_out.wanted
    assert not Settings().midi_out.wanted


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"controllers": [{**LEVEL, "number": 123}]}, "number"),
        ({"controllers": [{**LEVEL, "value": "surprize"}]}, "'surprise'"),
        ({"controllers": [{**LEVEL, "value": "name"}]}, "must be a number of event"),
        ({"controllers": [{**LEVEL, "value": "velocity"}]}, "set kind to 'note'"),
        ({"controllers": [{**LEVEL, "kind": "gess"}]}, "kind must be one of 'event', 'guess'"),
        ({"controllers": [{**LEVEL, "min_confidence": 60}]}, "min_confidence"),
        ({"controllers": [{**LEVEL, "span": [1, 1]}]}, "reverse range"),
        ({"controllers": [LEVEL, {**LEVEL, "channel": 16}]}, "controller 20 on channel 16 is given twice"),
        ({"triggers": [{"value": "accent", "note": 60, "channel": 0}]}, "channel"),
    ],
)
def test_a_bad_route_is_explained(table, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(flags={"midi_out": table})


def test_a_route_from_an_unknown_stream_is_refused():
    with pytest.raises(InputError, match="no stream is named 'pano'; there is 'piano'"):
        MidiSink(Settings(stream="piano", midi_out={"controllers": [{**LEVEL, "stream": "pano"}]}))
    both = {"stream": "piano", "modes": ["chords", "melody"]}
    with pytest.raises(InputError, match="there is 'piano-chords', 'piano-melody'"):
        MidiSink(Settings(**both, midi_out={"controllers": [{**LEVEL, "stream": "piano"}]}))


class Synth:
    """A JACK input called `synth:in`, or one connected to `source`."""

    def __init__(self, source=None):
        self.port, self.messages = client("in", apis("jack")["jack"], "synth"), []
        self.times, self.system = [], []  # of the messages; and the status bytes of clock and transport
        self.port.ignore_types(timing=False)
        self.port.set_callback(lambda received, _: self._take(received[0]))
        if source:
            self.port.open_port(self.port.get_ports().index(source))
        else:
            self.port.open_virtual_port("in")

    def _take(self, data):
        if data[0] >= 0xF0:
            self.system.append(data[0])
        else:
            self.times.append(time.perf_counter())
            self.messages.extend(parsed([data]))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        free(self.port)


@contextmanager
def running(**table):
    """A sink on a loop of its own, and a function that hands it a record."""
    sink = MidiSink(Settings(midi_out=table, midi={"api": "jack"}, live={"stale_after": 600}))
    loop = asyncio.new_event_loop()
    task = loop.create_task(sink.run())

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield sink, lambda record: loop.call_soon_threadsafe(sink.put, record)
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()
        sink.close()


def until_heard(synth, put):
    """A JACK connection takes a moment to carry anything."""
    wait_for(
        lambda: put(event(level=0.0)) and put(event(level=1.0)) and ("control_change", 16, 20, 127) in synth.messages
    )


def test_a_virtual_port_glides_rests_and_ends_its_notes(jack):
    gliding = {"value": "entropy", "number": 21, "smoothing": 0.02, "span": [5, 6]}
    triggers = [{"value": "accent", "note": 37}, {"value": "boundary", "note": 38, "length": 60}]
    with running(controllers=[LEVEL, gliding], triggers=triggers) as (_, put):
        synth = Synth("forehear-out:forehear-out")
        until_heard(synth, put)
        put(event(entropy=6.0))
        put(labels(accent=True, boundary=True))
        wait_for(lambda: {("control_change", 16, 21, 127), ("note_off", 16, 37, 63)} <= set(synth.messages))
        put(mark("silence"))
        wait_for(lambda: synth.messages[-1] == ("control_change", 16, 21, 0))
        assert ("note_off", 16, 38, 63) not in synth.messages
    with synth:
        wait_for(lambda: ("note_off", 16, 38, 63) in synth.messages)


def test_a_device_that_vanishes_is_taken_up_again(jack):
    synth = Synth()
    with running(device="SYNTH", controllers=[LEVEL]) as (sink, put):
        with synth:
            until_heard(synth, put)
        assert "synth:in is gone" in wait_for(lambda: sink.problem)
        put(event(level=0.25))
        wait_for(lambda: sink.dropped)
        with Synth() as again:
            wait_for(lambda: sink.problem is None)
            until_heard(again, put)


def test_it_outlives_the_jack_server(jack):
    with running(controllers=[LEVEL]) as (sink, put):
        jack.stop()
        wait_for(lambda: sink.problem)
        jack.start()
        wait_for(lambda: sink.problem is None)
        with Synth("forehear-out:forehear-out") as synth:
            until_heard(synth, put)


def test_a_missing_device_is_refused_with_those_there_are(jack):
    with Synth(), pytest.raises(InputError, match=r"no MIDI output has 'organ' in its name; there is 'synth:in'"):
        MidiSink(Settings(midi_out={"device": "organ"}, midi={"api": "jack"}))


def test_only_what_was_just_sent_is_an_echo(jack, monkeypatch):
    time = [1e9]
    monkeypatch.setattr(midi_out, "now", lambda: time[0])
    monkeypatch.setattr(midi_out, "_sent", {})
    with running(controllers=[{**LEVEL, "rest": 9}]):
        assert midi_out.is_echo(bytes([0xBF, 20, 9]))
        assert not midi_out.is_echo(bytes([0xB0, 20, 9]))
        time[0] += 1.1
        assert not midi_out.is_echo(bytes([0xBF, 20, 9]))


def test_a_device_that_closes_and_opens_between_two_polls_is_sent_to_again(jack):
    with Synth():
        output = midi_out.MidiOutput("synth", "jack")
    with Synth() as again, closing(output):
        output.poll()
        output.poll()
        wait_for(lambda: output.send(bytes([0xBF, 20, 1])) or again.messages)
