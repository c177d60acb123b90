import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from forehear.adapters.speech.painte import GAMMA, Painte, fit

X = np.linspace(-1, 2, 60)


def equation(x, a1, a2, b, c1, c2, d):
    """Schweitzer 2010, eq. 3.1."""
    return d - c1 / (1 + np.exp(-a1 * (b - x) + GAMMA)) - c2 / (1 + np.exp(-a2 * (x - b) + GAMMA))


@pytest.mark.parametrize("truth", [(8, 6, 0.6, 40, 60, 200), (5, 9, 1.1, 80, 30, 310), (10, 10, 0.3, 15, 20, 120)])
def test_a_peak_gives_back_its_parameters(truth):
    assert fit(X, equation(X, *truth)) == pytest.approx(truth, rel=0.03, abs=0.02)


def test_a_rough_peak_fits_nearly_as_well_as_with_scipy():
    hz = 150 + 50 * np.exp(-(((X - 0.7) / 0.6) ** 2)) + 8 * X
    best = curve_fit(equation, X, hz, (4, 4, 0.7, 50, 50, 210))[0]
    errors = [np.sqrt(np.mean((equation(X, *p) - hz) ** 2)) for p in (fit(X, hz), best)]
    assert errors[0] < errors[1] + 0.5


def test_a_rise_or_a_fall_alone_has_one_sigmoid():
    rise, fall = fit(X, equation(X, 7, 1, 0.9, 50, 0, 180)), fit(X, equation(X, 1, 7, 0.2, 0, 50, 180))
    assert rise == pytest.approx((7, -1, 0.9, 50, 0, 180), rel=0.03)
    assert fall == pytest.approx((-1, 7, 0.2, 0, 50, 180), rel=0.03, abs=0.02)


def test_a_fall_under_two_hertz_is_no_peak():
    found = fit(X, equation(X, 8, 8, 0.6, 50, 1, 200))
    assert (found.a2, found.c2) == (-1, 0)
    assert found.c1 == pytest.approx(50, abs=2)


def test_flat_or_short_contours_give_their_mean():
    assert fit(X, np.full(60, 130.0)) == Painte(d=130)
    assert fit(np.linspace(0, 1, 8), np.linspace(100, 140, 8)) == Painte(d=120)


@given(st.lists(st.floats(50, 700), min_size=1, max_size=80))
def test_any_contour_gives_finite_parameters(hz):
    found = fit(np.linspace(-1, 2, len(hz)), np.array(hz))
    assert np.isfinite(found).all()
    assert min(found.c1, found.c2) >= 0
