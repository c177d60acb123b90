import math
from itertools import product

import numba
import numpy as np
import pytest

from forehear.jit import lean_kernel


def extremes(first, second):
    return min(first, second), max(first, second), min(first, 2), max(0, min(first, second, 1))


@pytest.mark.parametrize(
    "values", [(-1.5, 2.5, math.inf, math.nan), (-3, 0, 7), (np.float32(0.1), np.uint8(200), np.int32(-4), True)]
)
def test_lean_kernels_take_the_least_and_the_greatest_as_numba_does(values):
    lean, usual = lean_kernel(extremes), numba.njit(extremes)
    for pair in product(values, repeat=2):
        assert repr(lean(*pair)) == repr(usual(*pair))
