import json

import numpy as np
import pytest

from forehear import DecayPPM, InputError
from forehear.config.preset import Preset
from forehear.offline.evaluate import evaluate
from tests.conftest import REFERENCE
from tests.support.made_up import tunes


def test_equals_the_r_package():
    for run in json.loads((REFERENCE / "ppm_decay.json").read_text()):
        settings = {key: value for key, value in run["settings"].items() if not key.startswith(("only_", "noise"))}
        symbols = [run["alphabet"].index(symbol) for symbol in run["sequence"]]
        surprise, entropy = DecayPPM(len(run["alphabet"]), **settings).score(symbols, run["time"])
        assert np.allclose(surprise, run["ic"], atol=1e-8) and np.allclose(entropy, run["entropy"], atol=1e-8)


def test_a_preset_can_use_it_as_the_short_term_memory():
    pieces, settings = tunes(4), {"ltm_half_life": 2.0, "order_bound": 3}
    preset = Preset(mode="melody", viewpoints=["cpitch"], ppm={"memories": "stm", "decay": settings})
    pitches = np.unique([piece.symbols for piece in pieces])
    for piece, bits in zip(pieces, evaluate(pieces, preset, 2).surprises, strict=True):
        expected, _ = DecayPPM(len(pitches), **settings).score(np.searchsorted(pitches, piece.symbols), piece.onsets)
        assert np.allclose(bits, expected, atol=1e-4)


def test_events_past_the_window_are_forgotten():
    symbols, settings = np.random.default_rng(0).integers(0, 3, 400), {"window": 128, "ltm_asymptote": 1.0}
    long, short = DecayPPM(3, **settings), DecayPPM(3, **settings)
    long.score(symbols, np.arange(400))
    short.score(symbols[-128:], np.arange(400)[-128:])
    assert np.allclose(long.predict(400), short.predict(400))


def test_time_cannot_fall():
    model = DecayPPM(2)
    model.learn(0, 5.0)
    with pytest.raises(InputError, match="must not fall"):
        model.learn(1, 4.0)
