import re

import numpy as np


def same(first, second):
    """To the byte, but for the last digits of fractions, which vary in a process that has compiled its kernels."""
    first, second = (re.split(r"(\d+\.\d+(?:e-\d+)?)", str(each)) for each in (first, second))
    return first[::2] == second[::2] and np.allclose(np.double(first[1::2]), np.double(second[1::2]), 0, 1e-4)
