"""The clock that follows a player: the loop by itself, then through real JACK ports."""

import itertools
import time

import mido
import numpy as np
import pytest

from forehear.config.outputs import MidiOutSettings
from forehear.config.playing import Signature
from forehear.live.outputs.midi_clock import BeatClock
from forehear.live.outputs.midi_routes import Routes
from tests.live.test_midi_out import Synth, parsed, running
from tests.support.records import beat, event
from tests.support.rig import C, F, assert_refused, wait_for, write_midi

pytest_plugins = ["tests.support.rig"]

TICK, START, CONTINUE, STOP, POSITION = 0xF8, 0xFA, 0xFB, 0xFC, 0xF2


def follow(times, numbers=None, signature=None, confidence=1.0):
    """What is sent and when, for beats that each foretell the next one's time from their own interval."""
    clock, sent = BeatClock(signature), []
    for n, t in enumerate([*times[1:], np.inf], 1):
        while (due := clock.due) < t:
            sent += [(due, message) for message in clock.step(due)]
        if n < len(times):
            period, bar = t - times[n - 1], {"beat": numbers[n], "beats": 4} if numbers else {}
            clock.hear(beat(t, confidence=np.broadcast_to(confidence, len(times))[n], **bar), t + period, period)
    return sent


def when(sent, status):
    return np.array([t for t, message in sent if message[0] == status])


STEADY, IN_FOUR = np.arange(41) / 2, [n % 4 + 1 for n in range(41)]


def test_it_ticks_24_times_a_beat_and_starts_on_a_bar_line():
    sent = follow(STEADY, IN_FOUR)
    ticks = when(sent, TICK)
    assert ticks[::24][:39] == pytest.approx(STEADY[2:])
    assert np.diff(ticks) == pytest.approx(0.5 / 24)
    assert when(sent, START) == pytest.approx([2.0])
    assert [message[0] for t, message in sent if abs(t - 2) < 1e-6] == [START, TICK]


def test_it_stops_soon_after_the_beats_do():
    (stop,) = when(sent := follow(STEADY, IN_FOUR), STOP)
    assert 20.5 < stop < 21.5
    assert sent[-1][1][0] == STOP


def test_with_no_bar_it_starts_on_a_beat():
    (start,) = when(follow(STEADY), START)
    assert start in (pytest.approx(2.5), pytest.approx(3.0))


def test_it_says_nothing_while_the_beat_is_doubtful():
    assert follow(STEADY, IN_FOUR, confidence=0.5) == []


def test_it_plays_through_a_doubt_but_stops_in_free_time_and_starts_again_after_it():
    def transport(doubtful):
        sent = follow(STEADY, IN_FOUR, confidence=[1.0] * 8 + [0.1] * doubtful + [1.0] * (33 - doubtful))
        return [message[0] for _, message in sent if message[0] != TICK]

    assert transport(12) == [START, STOP]
    assert transport(24) == [START, STOP, START, STOP]


def test_a_dotted_beat_has_36_ticks():
    assert np.diff(when(follow(STEADY, signature=Signature(6, 8)), TICK)) == pytest.approx(0.5 / 36)


@pytest.mark.parametrize("period", [0.4, 0.47, 0.55, 0.7])
def test_it_meets_a_new_tempo(period):
    times = np.r_[STEADY[:16], 7.5 + period * np.arange(1, 25)]
    pulses = when(follow(times), TICK)[::24]
    assert np.abs(pulses - times[-8:, None]).min(1).max() < 0.005


def test_it_is_smoother_than_the_beats_that_steer_it():
    times = STEADY + np.random.default_rng(0).normal(0, 0.01, len(STEADY))
    foretold = times[1:] + np.diff(times)
    assert np.diff(when(follow(times), TICK)[::24]).std() < 0.7 * np.diff(foretold).std()


def test_a_bar_line_that_stays_elsewhere_moves_the_song_to_it():
    sent = follow(STEADY, IN_FOUR[:14] + IN_FOUR[3:30])  # from here on, bars begin a beat later
    (moved,) = when(sent, POSITION)
    assert moved % 2 == pytest.approx(1.5)
    stop, position, go_on, tick = (message for t, message in sent if t == moved)
    assert (stop[0], go_on[0], tick[0]) == (STOP, CONTINUE, TICK)
    assert position[1] + 128 * position[2] == 16 * round((moved - 2) / 2)


def test_after_a_stall_it_stops_and_sends_no_burst():
    clock = BeatClock()
    clock.hear(beat(beat=4, beats=4), 1.5, 0.5)
    assert clock.step(1.5) == [bytes([START]), bytes([TICK])]
    assert clock.step(2.2) == [bytes([STOP])]


def test_a_drum_machine_gets_the_usual_triggers_only_if_they_are_asked_for():
    assert not Routes(MidiOutSettings(clock=True)).feed(event(level=1.0), 0)
    assert Routes(MidiOutSettings(clock=True, enabled=True)).feed(event(level=1.0), 0)


def test_the_clock_is_sent_alone_when_the_routes_are_turned_off():
    settings = MidiOutSettings(clock=True, enabled=False, triggers=[{"value": "level", "note": 36}])
    assert settings.wanted
    assert not Routes(settings).feed(event(level=1.0), 0)


def test_beats_and_downbeats_as_notes():
    triggers = [{"kind": "beat", "value": "confidence", "note": 42}]
    triggers += [{"kind": "beat", "value": "beat", "below": 2, "note": 36}]
    struck = [parsed(Routes(MidiOutSettings(triggers=triggers)).feed(beat(beat=n, beats=2), 0)) for n in (1, 2)]
    assert [[message[2] for message in each] for each in struck] == [[42, 36], [42]]


def test_the_demo_drives_a_drum_machine(jack, mosquitto, forehear):
    with Synth() as synth:
        env = {"FOREHEAR_MIDI_OUT__DEVICE": "synth", "FOREHEAR_MIDI__API": "jack"}
        assert forehear("demo", "--speed", 4, "--clock-out", "--mqtt", mosquitto.url, env=env).wait() == 0
        wait_for(lambda: synth.system[-1:] == [STOP])
    assert not synth.messages
    assert START in synth.system
    assert 24 * 100 < synth.system.count(TICK) < 24 * 145  # the piece has 135 beats


def test_a_beat_of_another_note_value_starts_it_afresh():
    clock = BeatClock(Signature(4, 4))
    clock.hear(beat(beat=4, beats=4), 1.5, 0.5)
    clock.step(1.5)
    assert clock.restate(Signature(3, 4)) == []
    assert clock.restate(Signature(6, 8)) == [bytes([STOP])]


def test_it_ticks_in_the_metre_that_the_stream_has_now(jack, mosquitto, forehear, tmp_path):
    jig = mido.MidiFile(write_midi(tmp_path / "jig.mid", [C, F] * 8, each=1.5))  # of 48 quarter notes, or 32 beats
    jig.tracks[0].insert(0, mido.MetaMessage("time_signature", numerator=6, denominator=8))
    jig.save(jig.filename)
    with Synth() as synth:
        flags = "--clock", "--speed", 3, "--clock-out", "--mqtt", mosquitto.url
        assert forehear("replay", jig.filename, *flags, env={"FOREHEAR_MIDI_OUT__DEVICE": "synth"}).wait() == 0
        wait_for(lambda: synth.system[-1:] == [STOP])
    assert 24 * 36 < synth.system.count(TICK) < 24 * 52


def test_a_drum_machine_that_is_plugged_in_again_is_started_again(jack):
    numbers = itertools.cycle([1, 2, 3, 4])

    def play_until(condition):
        for _ in range(200):
            put(beat(bpm=300.0, beat=next(numbers), beats=4))
            time.sleep(0.2)
            if condition():
                return True
        return False

    synth = Synth()
    with running(device="synth", clock=True) as (sink, put):
        with synth:
            assert play_until(lambda: START in synth.system)
        assert play_until(lambda: sink.problem)
        with Synth() as again:
            assert play_until(lambda: START in again.system)


def test_it_cannot_follow_a_clock_and_lead_one(forehear):
    assert_refused(forehear("demo", "--clock-out", env={"FOREHEAR_MIDI__CLOCK_DEVICE": "daw"}), "clock_device")
