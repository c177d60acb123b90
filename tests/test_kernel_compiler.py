import math
from itertools import product

import numba
import numpy as np
import pytest

from forehear.jit import lean_kernel


def extremes(first, second):
    return min(first, second), max(first, second), min(first, 2), max(0, min(first, second, 1))


@pytest.mark.parametrize(
    "values", [(-1.5, 2.5, math.inf, math.nan), (-3, 0, 7), (np.float32(0.1), np.uint8(200), np.int32(-4))]
)
def test_lean_kernels_take_the_least_and_the_greatest_as_numba_does(values):
    lean, usual = lean_kernel(extremes), numba.njit(extremes)
    for pair in product(values, repeat=2):
        assert repr(lean(*pair)) == repr(usual(*pair))


RECORD = np.dtype([("count", "i4"), ("grid", "f4", (2, 3))])


def shuffle(cube, marks, records, place):
    cube[place, -1, 2] = cube[-1, place, 0] * 3 - 1
    marks[place] = cube[0, 1, place] > 2
    records[place].grid[1, place] = cube[place][1, -2] ** 2 + marks[0]
    records[0].count = 7.9 + records[place].grid[-1, place]
    records[-1] = records[0]
    return cube[place, 1, place] // 2


@pytest.mark.parametrize("place", [1, -2, np.uint8(1), np.int32(-1)])
@pytest.mark.parametrize("view", [np.asarray, np.transpose])
def test_lean_kernels_index_arrays_as_python_does(place, view):
    found, right = (
        (view(np.arange(60, dtype=np.int16).reshape(3, 4, 5)), np.zeros(3, bool), np.zeros(3, RECORD).view(np.recarray))
        for _ in range(2)
    )
    assert lean_kernel(shuffle)(*found, place) == shuffle(*right, place)
    assert [each.tobytes() for each in found] == [each.tobytes() for each in right]
