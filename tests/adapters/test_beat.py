from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forehear import models
from forehear.adapters.beat.tracker import BeatTracker
from forehear.adapters.midi.keyboard import Keyboard
from forehear.config.playing import MetreSettings, MidiSettings
from forehear.signals import Beat, Control, Drum, KeyDown, KeyUp, Note, Release
from forehear.stage import Chain
from tests.support.playing import chord, controller, in_order, note
from tests.support.pulses import HARMONIES, TUNE, drums, grid, piano
from tests.support.stages import check_signals, run, shifted


def stages(signature=None, *, transcribed=False):
    tracker = BeatTracker(models.model("beat"), MetreSettings(signature=signature), transcribed=transcribed)
    return [Keyboard(MidiSettings()), tracker]


def beats(*parts, **options):
    signals = in_order(*parts)
    return [item for item in run(stages(**options), signals, signals[-1].t_known + 30) if type(item) is Beat]


def between(found, start, end):
    return [beat for beat in found if start - 0.07 < beat.t < end - 0.07]


def assert_on(found, times, within=0.03):
    """From the first of the times until the last there is a beat at each, which foretells the next, and no other."""
    own = between(found, times[0], times[-1])
    assert [beat.t for beat in own] == pytest.approx(times[:-1], abs=within)
    assert [beat.next_t for beat in own] == pytest.approx(times[1:], abs=1.5 * within)
    return own


def late(signals):
    """As a transcriber gives them."""
    keys = run([Keyboard(MidiSettings())], in_order(signals), 1e3)
    return [replace(key, t_known=key.t + 0.145) for key in keys]


@pytest.mark.parametrize(("bpm", "count"), [(84, 4), (100, 4), (126, 4), (108, 3), (150, 3)])
def test_a_steady_player_gives_beat_tempo_and_bar(bpm, count):
    times = grid(60 / bpm, 16 * count)
    own = assert_on(beats(piano(times, count)), times[6 * count :])
    assert [(beat.beat, beat.beats) for beat in own] == [(1 + n % count, count) for n in range(10 * count)]
    assert [beat.bpm for beat in own] == pytest.approx([bpm] * len(own), rel=0.03)
    assert np.median([beat.confidence for beat in own]) > 0.8
    assert {beat.division for beat in own} == {2}


@pytest.mark.parametrize("each", [1.0, 1.08, 1.15])
def test_bare_chords_are_not_heard_at_a_gallop(each):
    times = grid(each, 32)
    found = beats(*(chord(HARMONIES[n % 4], t, t + each - 0.06) for n, t in enumerate(times[:-1].tolist())))
    assert {round(each * beat.bpm / 60) for beat in between(found, times[8], times[-1])} in ({1}, {2})


def test_drums_alone_give_the_beat():
    times = grid(0.55, 48)
    assert np.median([beat.confidence for beat in assert_on(beats(drums(times)), times[12:])]) > 0.8


def test_the_keyboard_gives_drums_unless_channels_are_chosen_or_in_a_zone():
    def heard(*parts, **settings):
        items = run([Keyboard(MidiSettings(**settings))], in_order(*parts, note(38, 1, 2, 99, channel=9)), 3)
        return [item for item in items if type(item) in (Drum, KeyDown)]

    zone = controller(0, 101, 0) + controller(0, 100, 6) + controller(0, 6, 15)
    assert heard() == [Drum(1, 1, 38, 99)]
    assert heard(channels=[10]) == heard(zone) == [KeyDown(1, 1, 38, 99, 9)]
    assert heard(channels=[1]) == heard(zone, channels=[1]) == []


def test_a_shuffle_divides_the_beat_in_three():
    times = grid(0.6, 48)
    swung = [
        replace(m, t=float(np.interp(m.t, grid(0.3, 96), grid(0.3, 96) + np.arange(97) % 2 * 0.1)))
        for m in drums(times)
    ]
    assert {beat.division for beat in assert_on(beats(swung), times[16:])} == {3}


def test_everything_is_passed_on():
    signals = in_order(piano(grid(0.5, 16)), drums(grid(0.5, 16)), [Control(3, "tap"), Control(4, "marker", "A")])
    assert [item for item in run(stages(), signals, 20) if type(item) is not Beat] == run(stages()[:1], signals, 20)


@pytest.mark.parametrize("last", [0.44, 0.75])
def test_a_gradual_change_of_tempo_is_followed(last):
    times = 1 + np.cumsum(np.r_[0, np.full(24, 0.57), np.linspace(0.57, last, 32), np.full(16, last)])
    own = assert_on(beats(piano(times)), times[16:], within=0.047)
    assert own[-1].bpm == pytest.approx(60 / last, rel=0.03)


def test_a_sudden_change_of_tempo_is_followed():
    times = np.r_[grid(0.62, 31), grid(0.48, 40, 1 + 32 * 0.62)]
    assert_on(beats(piano(times)), times[48:])


def test_it_goes_on_through_a_rest_and_keeps_the_count():
    times = grid(0.6, 56)
    found = beats(piano(times[:33]), piano(times[36:]))
    assert [beat.beat for beat in assert_on(found, times[24:], within=0.047)] == [1, 2, 3, 4] * 8


def test_it_lets_go_when_the_playing_stops():
    chain, times = Chain(stages()), grid(0.6, 32)
    found = [item for signal in in_order(piano(times)) for item in chain.feed(signal)] + chain.advance(times[-1] + 9)
    assert 2 < found[-1].t - times[-1] < 8
    assert chain.deadline == np.inf


def test_a_stray_chord_or_two_make_no_beat():
    assert beats(chord([60, 64, 67], 1, 2), chord([60, 65, 69], 2, 9)) == []


@pytest.mark.parametrize("between_them", [[Control(21, "piece")], [Control(21, "gap")], []])
def test_a_new_piece_a_gap_or_a_long_silence_starts_afresh(between_them):
    start = 21.5 if between_them else 40
    second = piano(grid(0.45, 24, start), 3)
    found = beats([Control(0.3, "tap"), Control(0.6, "tap")], piano(grid(0.6, 32)), between_them, second)
    assert [beat for beat in found if beat.t_known > (21 if between_them else start)] == beats(second)


def test_free_time_has_little_confidence():
    rng, found = np.random.default_rng(0), []
    for _ in range(5):
        times = 1 + np.cumsum(rng.uniform(0.15, 1.3, 60))
        found += beats([m for n, t in enumerate(times.tolist()) for m in chord(HARMONIES[n % 4][n % 3 :], t, t + 0.14)])
    assert np.mean([beat.confidence for beat in found]) < 0.35
    assert np.mean([beat.confidence >= 0.8 for beat in found]) < 0.03


@pytest.mark.parametrize(
    ("signature", "count"), [("2/4", 2), ("3/4", 3), ("6/8", 2), ("12/8", 4), ("5/4", 5), ("1/4", 1)]
)
def test_a_stated_metre_overrides_what_is_heard(signature, count):
    playing = piano(grid(0.55, 48))
    found = beats(playing, signature=signature)
    assert {beat.beats for beat in found} == {count}
    assert {beat.beat for beat in found} - {None} == set(range(1, count + 1))
    assert beats([Control(0, "metre", signature)], playing) == found


def test_a_metre_can_be_stated_and_withdrawn_in_the_middle():
    found = beats(piano(grid(0.6, 96)), [Control(15.1, "metre", "3/4"), Control(24.1, "metre")])
    assert [{beat.beats for beat in between(found, *span)} for span in ((12, 15), (15.2, 24), (45, 58))] == [
        {4},
        {3},
        {4},
    ]


def test_five_beats_to_the_bar_are_counted():
    times = grid(0.5, 80)
    own = between(beats(piano(times, 5), signature="5/4"), times[40], times[-1])
    assert [beat.beat for beat in own] == [1, 2, 3, 4, 5] * 8


def taps(times):
    return [Control(t, "tap") for t in times.tolist()]


def test_a_count_in_starts_the_beat_before_any_note():
    times = grid(0.7, 36)
    found = beats(taps(times[:4]), piano(times[4:]))
    assert (found[0].t, found[0].confidence) == (1, 0)
    assert assert_on(found, times[1:], within=0.047)[0].bpm == pytest.approx(60 / 0.7)


@pytest.mark.parametrize("period", [0.4, 0.6, 0.9])
def test_a_tapped_tempo_is_kept_until_somebody_plays(period):
    times = grid(period, 10)
    assert_on(beats(taps(times[:4])), times[1:], within=0.001)


def test_a_lone_tap_is_one_beat():
    assert [beat.t for beat in beats([Control(1, "tap"), Control(1.02, "tap")])] == [1]


@pytest.mark.parametrize("ratio", [0.5, 2])
def test_taps_choose_the_metrical_level_and_it_holds(ratio):
    times = grid(0.6, 96)
    wanted = grid(0.6 * ratio, int(64 / ratio), times[32])
    assert_on(beats(piano(times), taps(wanted[:3])), wanted[2:], within=0.047)


@pytest.mark.parametrize("lag", [-0.03, 0, 0.03, 0.08])
def test_tapping_along_doubles_no_beat(lag):
    times = grid(0.6, 48)
    assert len(between(beats(piano(times), taps(times[24:32] + lag)), times[16], times[-1])) == 32


def test_a_tap_off_the_beat_moves_it():
    times = grid(0.6, 48)
    tap = times[32] + 0.3
    (beat,) = between(beats(piano(times[:33]), [Control(tap, "tap")]), tap, tap + 0.3)
    assert (beat.t, beat.next_t) == pytest.approx((tap, tap + 0.6), abs=0.02)


@pytest.mark.parametrize("lag", [-0.08, 0.09])
def test_a_downbeat_starts_the_bar_and_leaves_the_beat(lag):
    times = grid(0.6, 80)
    own = assert_on(beats(piano(times), [Control(times[33] + lag, "downbeat")]), times[32:])
    assert [beat.beat for beat in own[2:]] == [1 + n % 4 for n in range(1, 47)]


def test_from_the_microphone_beats_are_foretold_at_the_notes_own_times():
    times = grid(0.6, 64)
    found = beats(late(piano(times)), transcribed=True)
    assert_on(found, times[20:])
    assert max(beat.t_known - beat.t for beat in found) <= 0.0501


def test_a_sung_line_gives_the_beat():
    lengths = np.tile([1, 1, 0.5, 0.5, 1, 0.5, 0.5, 1, 2], 8)
    starts = (1 + 0.6 * (lengths.cumsum() - lengths)).tolist()
    line = [Note(t, t + 0.143, TUNE[n % 9], velocity=80) for n, t in enumerate(starts)]
    breaths = [Release(t - 0.3, t - 0.15) for t in starts[9::9]]
    assert_on(beats(line, breaths, transcribed=True), grid(0.6, 63)[24:], within=0.047)


def rubato():
    times = 1 + np.cumsum(np.random.default_rng(1).lognormal(np.log(0.55), 0.08, 40)).round(3)
    asked = [Control(5.2, "downbeat"), Control(8, "metre", "3/4"), *taps(grid(0.5, 2, 11)), Control(16, "piece")]
    asked.append(Control(20, "metre"))  # or it would outlast a reset
    return piano(times) + controller(3, 64, 127) + controller(7, 64, 0), asked


def test_the_checks_of_every_stage():
    playing, asked = rubato()
    check_signals(stages, in_order(playing, asked, drums(grid(0.5, 16, 24))), 45)
    check_signals(lambda: stages(transcribed=True), in_order(late(playing), asked), 35)


def test_a_day_into_a_stream_is_like_its_start():
    playing = in_order(*rubato())
    later = beats([shifted(signal, 86400) for signal in playing])
    assert [beat.t - 86400 for beat in later] == pytest.approx([beat.t for beat in beats(playing)], abs=1e-4)


def test_a_flood_is_bounded_and_the_beat_comes_back():
    flood = [KeyDown(1 + n // 2000 / 10, 1 + n // 2000 / 10, n % 128, 100) for n in range(20000)]
    chain = Chain(stages())
    for signal in flood:
        chain.feed(signal)
        assert len(chain.stages[1]._events) <= 600
    times = grid(0.6, 64, 3)
    assert_on(beats(flood, piano(times)), times[24:])


ANYTHING = st.one_of(
    st.builds(lambda key, velocity: KeyDown(0, 0, key, velocity), st.integers(-2, 300), st.integers(0, 127)),
    st.builds(lambda key, sustained: KeyUp(0, 0, key, 0, sustained), st.integers(-2, 300), st.booleans()),
    st.builds(lambda key: Drum(0, 0, key, 90), st.integers(0, 127)),
    st.builds(lambda pitch: Note(0, 0, pitch), st.integers(-2, 300)),
    st.sampled_from([Release(0, 0), *(Control(0, action) for action in ("tap", "tap", "downbeat", "metre", "piece"))]),
    st.sampled_from([Control(0, "metre", text) for text in ("3/4", "7/8", "999/32")]),
)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from([0, 0.01, 0.04, 0.16, 0.3, 0.5, 2.5, 10]), ANYTHING), min_size=30), st.booleans()
)
def test_whatever_comes_beats_are_in_order_in_time_and_in_range(steps, transcribed):
    times = np.cumsum([wait for wait, _ in steps]).tolist()
    found = beats([shifted(item, t) for t, (_, item) in zip(times, steps, strict=True)], transcribed=transcribed)
    assert (np.diff([beat.t for beat in found]) > 0.04).all()
    for beat in found:
        assert 0 <= beat.t_known - beat.t <= 0.0501 and beat.t_known < beat.next_t
        assert 20 < beat.bpm <= 401 and 0 <= beat.confidence <= 1
        assert beat.beat is None or 1 <= beat.beat <= beat.beats
