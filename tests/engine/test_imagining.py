from collections import Counter

import numpy as np
import pytest

from forehear import InputError, Listener, Predictor
from forehear.config.preset import load_preset
from forehear.io import takes
from forehear.live.inputs import controls
from forehear.messages import Continuation, Message
from forehear.offline.corpus import Corpus
from forehear.offline.training.style import train
from forehear.signals import Control
from tests.support.made_up import charts
from tests.support.playing import chord, in_order
from tests.support.pulses import HARMONIES
from tests.support.stages import check_signals, run

LOOP = ["C:maj", "A:min", "F:maj", "G:maj"]


@pytest.fixture(scope="module", params=["pop", "hedges"])
def style(request):
    if request.param == "pop":
        return Predictor.load("pop").style
    return train(Corpus.from_pieces(charts(10)), load_preset("hedges", "chords"))


def test_a_loop_goes_on_in_its_own_rhythm(style):
    predictor, onsets = Predictor(style, 256), np.cumsum([1.5, 0.5, 1, 1] * 10).tolist()
    for n in range(32):
        predictor.step(LOOP[n % 4], onsets[n])
    symbols, times = predictor.imagine(8, temperature=0)
    assert symbols == LOOP * 2
    assert times == pytest.approx(onsets[32:], abs=0.02)


def test_imagining_touches_no_memory(style):
    """The stream is long enough for every memory to turn over."""
    dreamer, sober, rng = Predictor(style, 256), Predictor(style, 256), np.random.default_rng(0)
    for n, symbol in enumerate(rng.choice([*LOOP, "D:min7", "E:7"], 1100).tolist()):
        if n % 31 == 0:
            dreamer.imagine(40, 2.0, n)
        assert dreamer.step(symbol, n / 2) == sober.step(symbol, n / 2)
    assert (dreamer.memory().events == sober.memory().events).all()


def test_it_draws_from_the_prediction_and_the_seed_decides():
    predictor = Predictor.load("jazz")
    for symbol in "Cmaj7", "A7":
        predictor.step(symbol)
    drawn = Counter(predictor.imagine(1, seed=seed).symbols[0] for seed in range(1000))
    assert {name: drawn[name] / 1000 for name in predictor.predict()} == pytest.approx(predictor.predict(), abs=0.04)
    assert predictor.imagine(16, 1, 5) == predictor.imagine(16, 1, 5) != predictor.imagine(16, 1, 6)
    assert predictor.imagine(3).times is None
    cold, hot = ({predictor.imagine(1, heat, seed).symbols[0] for seed in range(60)} for heat in (0.3, 3))
    assert len(cold) < len(hot)


@pytest.mark.parametrize("name", ["melody", "speech"])
def test_every_mode_imagines_from_nothing(name):
    predictor = Predictor.load(name)
    assert set(symbols := predictor.imagine(1200, seed=0).symbols) <= set(predictor.predict())
    assert len(symbols) == 1200


@pytest.mark.parametrize("arguments", [(0,), (2.5,), (True,), (10**9,), (4, -1), (4, np.nan), (4, "hot"), (4, 1, 0.5)])
def test_unusable_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        Predictor.load("pop").imagine(*arguments)


PLAYING = [message for n in range(16) for message in chord(HARMONIES[n % 4], 1 + n, 1.95 + n)]


def told(*asked):
    messages = [item for item in run(Listener().stages, in_order(PLAYING, asked), 30) if isinstance(item, Message)]
    own = [message for message in messages if type(message) is Continuation]
    return own, [message for message in messages if message not in own]


def test_the_control_gives_a_continuation_and_changes_no_other_message():
    (early, late), others = told(Control(12.99, "imagine", 64), Control(20, "imagine", 2))
    assert others == told()[1]
    assert (early.t, len(early.symbols), len(early.times)) == (12.99, 64, 64)
    assert early.t < early.t_known <= early.times[0] + 1e-6 < 13.1
    assert np.diff(early.times) == pytest.approx(1, abs=0.02)
    assert late.times == pytest.approx([late.t_known, late.t_known + 1], abs=0.02)


def test_a_flood_of_requests_is_answered_once_and_the_end_of_input_answers_at_once():
    flood = [Control(9 + n / 1e4, "imagine", 8) for n in range(500)]
    assert [(len(each.symbols), each.t_known < 30) for each in told(*flood, Control(30, "imagine", 3))[0]] == [
        (8, True),
        (3, False),
    ]


def test_shared_checks():
    check_signals(lambda: Listener().stages, in_order(PLAYING, [Control(t, "imagine", 6) for t in (0.5, 7.3, 9)]), 30)


def test_the_controls_are_read_and_recorded():
    assert controls.request(["tap"], []) == ("tap", None)
    assert controls.request(["imagine", 8.0], []) == controls.request(["Imagine 8"], []) == ("imagine", 8)
    for text in "imagine", "imagine 0", "imagine 257", "imagine -1", "imagine many":
        with pytest.raises(InputError, match="from 1 to 256"):
            controls.request([text], [])
    with pytest.raises(InputError, match="from 1 to 256"):
        Listener().feed(Control(0, "imagine", "8"))
    assert takes._signal(takes.entry(Control(1, "imagine", 8)), {}) == Control(1, "imagine", 8)
