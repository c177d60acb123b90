import numpy as np
import pytest

from forehear.adapters.chords.doubt import doubt_of
from forehear.symbols import NAMES
from tests.support.playing import chord, events, note

C, AM, F = (NAMES["chords"].index(name) for name in ("C:maj", "A:min", "F:maj"))


def scores(chances):
    logs = np.full(len(NAMES["chords"]), -30.0)
    logs[list(chances)] = np.log(list(chances.values()))
    return logs


def test_a_chord_that_is_certain_keeps_all_its_surprise():
    confidence, doubt = doubt_of(scores({F: 1.0}), F, C, late=0.0)
    assert (confidence, doubt.symbols, doubt.weights, doubt.trust) == (1, (F,), (1,), 1)


def test_other_names_share_the_weight_and_the_old_chord_takes_from_the_trust():
    _, other = doubt_of(scores({F: 0.5, AM: 0.5}), F, C, late=0.0)
    _, unchanged = doubt_of(scores({F: 0.5, C: 0.5}), F, C, late=0.0)
    assert dict(zip(other.symbols, other.weights, strict=True)) == {F: 0.5, AM: 0.5}
    assert (unchanged.symbols, unchanged.weights) == ((F,), (1,))
    assert unchanged.trust == pytest.approx(other.trust / 2)


def test_a_chord_that_was_noticed_late_is_trusted_less():
    assert doubt_of(scores({F: 1.0}), F, C, late=1.0)[1].trust < doubt_of(scores({F: 1.0}), F, C, late=0.0)[1].trust


def test_the_old_chord_is_no_change_even_after_the_hands_were_lifted():
    first, *later = events(chord((48, 60, 64, 67), 0, 0.9), chord((45, 57, 60, 64), 1, 2))
    assert later
    assert all(first.symbol not in each.doubt.symbols for each in later)
    assert later[0].doubt.trust < later[0].confidence ** 0.35


def test_a_single_line_is_never_in_doubt_however_it_leaps():
    heard = events(*(note(pitch, n, n + 0.9) for n, pitch in enumerate((60, 84, 55, 79))), mode="melody")
    assert [(each.confidence, each.doubt) for each in heard] == [(1, None)] * 4


def test_over_an_accompaniment_a_wide_leap_may_be_another_voice():
    tune = (72, 74, 76, 74, 72, 74, 95)
    parts = (
        note(pitch, n / 2, n / 2 + 0.45, 100) + chord((48, 55), n / 2, n / 2 + 0.45) for n, pitch in enumerate(tune)
    )
    *_, step, leap = events(*parts, mode="melody")
    assert (step.pitch, leap.pitch) == (74, 95)
    step_below, leap_below = (each.doubt.weights[each.doubt.symbols.index(each.pitch - 12)] for each in (step, leap))
    assert step_below < 0.2 < 0.5 < leap_below
