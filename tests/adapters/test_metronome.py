import numpy as np
import pytest

from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.signals import Beat, Control, Midi
from tests.support.playing import hear, in_order
from tests.support.pulses import CONTINUE, START, STOP, drums, grid, ticks
from tests.support.stages import check_signals


def beats(*parts, signature=None):
    return [item for item in hear(*parts, metre={"signature": signature}) if type(item) is Beat]


@pytest.mark.parametrize(
    ("signature", "period", "count"),
    [(None, 0.5, None), ("4/4", 0.5, 4), ("3/4", 0.5, 3), ("6/8", 0.75, 2), ("3/8", 0.25, 3), ("2/2", 1, 2)],
)
def test_a_started_clock_gives_the_beats_of_its_metre(signature, period, count):
    found = beats([Midi(1, START)], ticks(1, 7), signature=signature)
    times = grid(period, round(6 / period))
    assert [beat.t for beat in found] == pytest.approx(times[:-1])
    assert [beat.next_t for beat in found] == pytest.approx(times[1:])
    assert [(beat.beat, beat.beats) for beat in found] == [(count and 1 + n % count, count) for n in range(len(found))]
    assert {(round(beat.bpm), beat.confidence) for beat in found} == {(60 / period, 1)}
    assert [beat.t_known - beat.t for beat in found] == pytest.approx([1 / 48] + [0] * (len(found) - 1))


def test_jitter_averages_out_and_a_new_tempo_is_told_within_a_beat():
    rng = np.random.default_rng(0)
    uneven = [Midi(tick.t + rng.uniform(0, 0.002), tick.data) for tick in ticks(0, 4) + ticks(4, 7, bpm=80)]
    assert [beat.bpm for beat in beats([Midi(0, START)], uneven)[1:]] == pytest.approx([120] * 8 + [80] * 3, rel=0.005)


def test_the_clock_overrides_the_playing_and_hands_back_when_it_stops():
    playing = drums(grid(0.55, 60))
    found = beats(playing, [Midi(10, START), Midi(20, STOP)], ticks(0, 30))
    assert [beat.t for beat in found if 10 <= beat.t_known < 20] == pytest.approx(grid(0.5, 19, 10))
    assert [beat for beat in found if not 10 <= beat.t_known < 21] == [
        beat for beat in beats(playing) if not 10 <= beat.t_known < 21
    ]
    assert min(np.diff([beat.t for beat in found if beat.t >= 10])) > 0.29


def test_the_playing_takes_over_from_a_clock_that_is_unplugged():
    playing = drums(grid(0.55, 40))
    late = [beat for beat in beats(playing) if beat.t > 11]
    assert late and [beat for beat in beats(playing, [Midi(0, START)], ticks(0, 10)) if beat.t > 11] == late


def test_ticks_alone_give_no_beat_until_a_downbeat_places_them():
    playing = drums(grid(0.55, 20))
    assert beats(playing, ticks(0, 20)) == beats(playing)
    found = beats(ticks(0, 3), [Control(1.24, "downbeat")], signature="3/4")
    assert [(round(beat.t, 3), beat.beat) for beat in found if beat.t < 3] == [
        (1.25, 1),
        (1.75, 2),
        (2.25, 3),
        (2.75, 1),
    ]


def test_a_song_position_sets_the_count():
    found = beats([Midi(0, b"\xf2\x0a\x00"), Midi(1, CONTINUE)], ticks(1, 2.5), signature="4/4")  # semiquaver 10
    assert [(round(beat.t, 3), beat.beat) for beat in found] == [(1.25, 4), (1.75, 1), (2.25, 2)]


def test_a_burst_of_ticks_at_one_instant_has_no_tempo():
    assert beats([Midi(1, START)], [Midi(1, b"\xf8")] * 500) == []


def test_shared_checks():
    signals = in_order(drums(grid(0.55, 24)), [Midi(4, START), Midi(8.1, STOP)], ticks(3, 10))
    check_signals(lambda: midi.stages(Settings(metre={"signature": "6/8"}), "melody", "test"), signals, 22)
