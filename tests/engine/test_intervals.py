import numpy as np
import pytest

from forehear import Predictor
from forehear.engine.intervals import Intervals

LOOP = ("C", "Am", "F", "G")


def chords(lengths, symbols=LOOP):
    predictor, onsets = Predictor.load("pop"), np.cumsum([1, *lengths]).tolist()
    return onsets, [predictor.step(symbols[n % len(symbols)], t) for n, t in enumerate(onsets)]


@pytest.mark.parametrize("rhythm", [[2], [3, 1], [1.5, 0.5, 1, 1], [2, 2, 2, 2, 2, 2, 1, 3]])
def test_a_harmonic_rhythm_is_learned(rhythm):
    onsets, said = chords(rhythm * (48 // len(rhythm)))
    assert [each.next_t for each in said[24:-1]] == pytest.approx(onsets[25:], abs=0.02)
    assert np.mean([each.timing_surprise for each in said[24:]]) < 1 < said[1].timing_surprise


def test_loose_playing_is_averaged():
    onsets, said = chords(np.random.default_rng(0).normal(2, 0.08, 60))
    assert [each.next_t - t for each, t in zip(said, onsets, strict=True)][20:] == pytest.approx([2] * 41, abs=0.09)


def test_the_further_from_its_time_the_more_a_chord_surprises_but_half_its_time_is_less_strange():
    on_time, a_little, half, off_the_grid, at_once = (
        chords([2] * 23 + [last])[1][-1].timing_surprise for last in (2, 1.7, 1, 0.75, 0)
    )
    assert on_time < a_little < half < off_the_grid < at_once < 20
    assert off_the_grid > on_time + 6


def test_each_mode_gives_what_it_should_and_only_with_times():
    untimed = [Predictor.load("pop").step(chord) for chord in LOOP]
    assert {(each.next_t, each.timing_surprise) for each in untimed} == {(None, None)}
    assert chords([])[1][0].timing_surprise is None
    melody, speech = Predictor.load("melody"), Predictor.load("speech")
    assert [melody.step(60 + n % 5, n / 3).next_t for n in range(12)][-1] == pytest.approx(4, abs=1e-3)
    assert [speech.step("rise:long", n / 3).next_t for n in range(3)] == [None] * 3


def test_a_new_piece_forgets_the_rhythm():
    predictor = Predictor.load("pop")
    first = [predictor.step(LOOP[n % 4], n / 2).timing_surprise for n in range(12)]
    predictor.new_piece()
    assert [predictor.step(LOOP[n % 4], 100 + n / 2).timing_surprise for n in range(12)] == first


def test_any_onsets_give_finite_answers_in_range():
    rng, intervals, t = np.random.default_rng(0), Intervals("chords"), 0.0
    intervals.step(0, t)
    for gap in rng.choice([0, 1e-9, 0.02, 0.5, 2, 16, 1e5, -0.1], 3000).tolist():
        t = max(t + gap, 0)
        assert 0 <= intervals.step(int(rng.integers(145)), t) < 25
        assert 0.03 < intervals.next_t - t < 16.1
