import copy
import pickle

import numpy as np
import pytest

from forehear import InputError, Predictor
from forehear.config.preset import load_preset
from forehear.engine.memory import Memory
from forehear.offline.corpus import Corpus
from forehear.offline.training.style import train
from forehear.symbols import NAMES, ROOTS
from tests.support.made_up import charts

TUNE = [(2, "min7"), (7, "7"), (0, "maj"), (9, "7"), (2, "min7"), (1, "7"), (0, "maj6"), (6, "halfdim"), (11, "alt")]


def spelled(shift=0):
    return [f"{ROOTS[(root + shift) % 12]}:{kind}" for root, kind in TUNE]


def surprises(predictor, symbols):
    return [predictor.step(symbol).surprise for symbol in symbols]


@pytest.fixture(scope="module", params=["chords", "hedges"])
def style(request):
    if request.param == "chords":
        return Predictor.load("chords").style
    return train(Corpus.from_pieces(charts(10)), load_preset("hedges", "chords"))


@pytest.mark.parametrize("name", ["chords", "pop", "jazz"])
def test_shipped_chord_styles_are_the_same_in_every_key(name):
    expected = surprises(Predictor.load(name), spelled() * 2)
    for shift in range(1, 12):
        assert surprises(Predictor.load(name), spelled(shift) * 2) == pytest.approx(expected, abs=1e-3)


def test_the_first_chords_already_meet_expectations():
    predictor = Predictor.load("chords")
    first = predictor.predict()
    assert first["C:maj"] > 10 * first["C:aug"]
    predictor.step("Dm7")
    assert predictor.step("G7").next[0][0] in ("C:maj", "G:7")


def test_level_settles_in_a_loop_and_jumps_at_a_substitute():
    for substitute in ("Ab", "Dm", "E7"):
        predictor = Predictor.load("chords")
        levels = [predictor.step(chord).level for chord in ["C", "G", "Am", "F"] * 8 + ["C", "G", "Am", substitute]]
        assert max(levels[-9:-1]) < 0.1 and levels[-1] > 0.8


def test_a_step_is_scored_by_the_distribution_before_it(style):
    predictor, ahead = Predictor(style, 256), None
    for chord in spelled():
        odds = predictor.predict()
        p = np.array(list(odds.values()))
        if ahead:
            assert [value for _, value in ahead.next] == pytest.approx(sorted(p)[::-1][:5], abs=1e-5)
            assert all(odds[name] == pytest.approx(value, abs=1e-5) for name, value in ahead.next)
        ahead = predictor.step(chord)
        assert ahead.surprise == pytest.approx(-np.log2(odds[chord]), abs=1e-4)
        assert ahead.entropy == pytest.approx(-p @ np.log2(p), abs=1e-4)


def test_with_learning_off_each_piece_scores_the_same(style):
    predictor = Predictor(style, 256, learning=False)
    first = surprises(predictor, spelled())
    predictor.new_piece()
    assert surprises(predictor, spelled()) == pytest.approx(first, abs=1e-5)
    assert len(predictor.memory().events) == 0


def test_a_piece_heard_before_is_less_surprising_and_a_memory_carries_that_over(style):
    predictor = Predictor(style, 256)
    first = surprises(predictor, spelled())
    later = Predictor(style, 256)
    later.remember(predictor.memory())
    predictor.new_piece()
    second = surprises(predictor, spelled())
    assert sum(second) < 0.7 * sum(first)
    assert surprises(later, spelled()) == pytest.approx(second, abs=1e-5)


def test_memories_are_exact_up_to_the_budget_and_then_forget(style):
    noise = [NAMES["chords"][n] for n in np.random.default_rng(0).integers(0, 145, 1500)]
    small, large = Predictor(style, 256), Predictor(style, 2048)
    pair = [surprises(predictor, spelled() * 3 + noise) for predictor in (small, large)]
    assert pair[0][:256] == pytest.approx(pair[1][:256], abs=1e-4)
    assert np.isfinite(pair[0]).all()
    for predictor in (small, large):
        predictor.new_piece()
    assert sum(surprises(small, spelled())) > 1.3 * sum(surprises(large, spelled()))
    assert small.memory().events[-9:, 1].tolist() == [NAMES["chords"].index(chord) for chord in spelled()]
    assert len(small.memory().events) == 512


def test_a_loop_stays_expected_through_every_change_of_generation(style):
    assert max(surprises(Predictor(style, 256), spelled() * 150)[100:]) < 1


def test_any_pitch_can_be_scored_and_timing_has_its_own_surprise():
    predictor = Predictor.load("melody")
    assert all(0 < predictor.step(pitch).surprise < 20 for pitch in (0, 127, "C#4", 21))
    results = {}
    for beat in (0.2, 0.9):
        predictor = Predictor.load("melody")
        times = [*range(16), 15.25]
        results[beat] = [predictor.step(60 + n % 3, t * beat).timing_surprise for n, t in enumerate(times)]
    assert results[0.2][:2] == [None, None] and results[0.2][-2] < 1 < 5 < results[0.2][-1]
    assert results[0.2][2:] == pytest.approx(results[0.9][2:], abs=1e-4)


@pytest.mark.parametrize(
    ("style", "arguments"),
    [
        ("chords", ("Xm7",)),
        ("chords", (5,)),
        ("chords", ("C", float("nan"))),
        ("chords", ("C", 0.0, (1.0, 0.0))),
        ("melody", (128,)),
        ("speech", ("loud",)),
    ],
)
def test_bad_events_are_refused(style, arguments):
    with pytest.raises(InputError):
        Predictor.load(style).step(*arguments)


@pytest.mark.parametrize("column", [1, 5])
def test_a_memory_with_values_out_of_range_is_refused(column):
    predictor = Predictor.load("chords")
    predictor.step("C")
    events = predictor.memory().events
    events[0, column] = 999
    with pytest.raises(InputError, match="damaged"):
        predictor.remember(Memory("chords", events))


def test_a_copy_goes_on_as_the_original_would(style):
    predictor = Predictor(style, 256)
    surprises(predictor, spelled())
    assert surprises(copy.deepcopy(predictor), spelled()) == surprises(predictor, spelled())


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda predictor: pickle.loads(pickle.dumps(predictor))])
def test_a_copy_follows_a_change_of_key(copied):
    predictor = Predictor.load("chords")
    surprises(predictor, 2 * ["C", "Am", "Dm", "G7"])
    elsewhere = 5 * ["F#", "D#m", "G#m", "C#7"]
    assert surprises(copied(predictor), elsewhere) == surprises(predictor, elsewhere)
