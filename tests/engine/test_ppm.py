import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forehear import PPM, InputError
from tests.conftest import REFERENCE
from tests.support.plain_ppm import PlainPPM

SIZE = 4
symbols = st.integers(0, SIZE - 1)
loops = st.builds(lambda motif, turns: motif * turns, st.lists(symbols, min_size=1, max_size=3), st.integers(1, 14))
sequences = st.lists(loops, max_size=5).map(lambda parts: [symbol for part in parts for symbol in part])
rules = st.fixed_dictionaries(
    {
        "escape": st.sampled_from("ABCDX"),
        "order": st.sampled_from([None, None, None, 0, 1, 3, 12]),
        "update_exclusion": st.booleans(),
        "interpolated": st.booleans(),
        "exclusion": st.booleans(),
    }
)


def runs_of(name):
    grid = json.loads((REFERENCE / name).read_text())
    return [grid["cases"][run["case"]] | run for run in grid["runs"]]


def assert_equals(run):
    rule = {key: run[key] for key in ("escape", "order", "update_exclusion", "interpolated", "exclusion")}
    model, index = PPM(len(run["alphabet"]), **rule), run["alphabet"].index
    for sequence in run["train"]:
        model.score([index(symbol) for symbol in sequence])
        model.end()
    # IDyOM's static memory still records where test sequences end, which ours does not.
    for sequence, rows in zip(run["test"], run["p"] if run["learn"] else run["p"][:1], strict=False):
        for symbol, row in zip(sequence, rows, strict=True):
            assert np.abs(model.predict() - np.array(row) / sum(row)).max() < 1e-6, (run["case"], rule)
            (model.learn if run["learn"] else model.hear)(index(symbol))
        model.end()


def test_equals_lisp_idyom():
    runs = runs_of("ppm_grid_idyom.json")
    assert len(runs) == 1200
    for run in runs:
        assert_equals(run)


def test_equals_the_r_package_where_that_follows_idyom():
    def departs(run):
        """See tests/reference/README.md. The case `runs` begins with one symbol, repeated."""
        return not run["exclusion"] or (run["case"] == "runs" if run["order"] is None else run["update_exclusion"])

    runs = [run for run in runs_of("ppm_grid_rppm.json") if not departs(run)]
    assert len(runs) == 170
    for run in runs:
        assert_equals(run)


@settings(max_examples=250)
@given(rules, st.lists(sequences, min_size=1, max_size=4), sequences)
def test_equals_the_plain_version_on_looped_sequences(rule, learned, heard):
    model, plain = PPM(SIZE, **rule), PlainPPM(**rule)
    for sequence in learned:
        for symbol in sequence:
            assert np.abs(model.predict() - plain.predict(range(SIZE))).max() < 1e-9
            model.learn(symbol)
            plain.learn(symbol)
        model.end()
        plain.end()
    for symbol in heard:
        assert np.abs(model.predict() - plain.predict(range(SIZE))).max() < 1e-9
        model.hear(symbol)
        plain.history += (symbol,)


@given(rules, sequences)
def test_score_is_predict_then_learn(rule, sequence):
    surprise, entropy = PPM(SIZE, **rule).score(sequence)
    model = PPM(SIZE, **rule)
    for n, symbol in enumerate(sequence):
        p = model.predict()
        assert surprise[n] == pytest.approx(-np.log2(p[symbol]), abs=1e-9)
        assert entropy[n] == pytest.approx(-p @ np.log2(p), abs=1e-9)
        model.learn(symbol)


def test_growing_changes_nothing():
    sequence = np.r_[np.zeros(1000, int), 1, np.random.default_rng(0).integers(0, 3, 6000)]
    model = PPM(3)
    parts = [model.score(part)[0] for part in np.array_split(sequence, 700)]
    assert np.array_equal(np.concatenate(parts), PPM(3).score(sequence)[0])


def test_reset_equals_new():
    model = PPM(3)
    first = model.score([0, 1, 0, 1, 2])
    model.reset()
    assert np.array_equal(model.score([0, 1, 0, 1, 2]), first)


@pytest.mark.parametrize("exclusion", [True, False])
def test_a_break_in_a_long_loop_has_a_finite_surprise(exclusion):
    loop = np.arange(50_000) % 2
    surprise, entropy = PPM(4, exclusion=exclusion).score(np.r_[loop, 2, loop[:-10], 3])
    assert np.isfinite(surprise).all() and np.isfinite(entropy).all()
    assert surprise[-2] < 0.5 < 10 < surprise[-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: PPM(0),
        lambda: PPM(3, escape="Z"),
        lambda: PPM(3, order=-1),
        lambda: PPM(3).learn(3),
        lambda: PPM(3).learn(1.5),
        lambda: PPM(3).score([0, -1]),
        lambda: PPM(3).score([0.5]),
        lambda: PPM(3).score([[0]]),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()


def test_many_endings_of_one_long_opening_fit():
    model = PPM(60)
    for ending in range(1, 60):
        model.score([0] * 300 + [ending])
        model.end()
    model.score([0] * 300, learn=False)
    assert np.allclose(model.predict()[1:], model.predict()[1])
