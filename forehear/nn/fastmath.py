"""Logarithms and powers of two in single precision, written so that loops over them use the vector units.

The C library's versions are calls, which the compiler must make one value at a time. These are within 1e-6.
"""

import math

import numpy as np

from forehear.jit import Floats, f32, inner_kernel

TINY = f32(1e-30)
_ROOT_HALF = int(np.array(math.sqrt(0.5), f32).view(np.int32))
_LOG = tuple(f32(2 / math.log(2) / n) for n in (1, 3, 5, 7))  # the series of 2 artanh
_EXP = tuple(f32(math.log(2) ** n / math.factorial(n)) for n in range(7))


@inner_kernel
def log2(x: float) -> float:
    """The logarithm to base 2. Anything below `TINY` counts as `TINY`."""
    word = f32(max(x, TINY)).view(np.int32)
    power = np.int32(word - _ROOT_HALF) >> 23
    mantissa = np.int32(word - (power << 23)).view(f32)
    z = (mantissa - f32(1)) / (mantissa + f32(1))
    square = z * z
    return f32(np.int32(power)) + z * (_LOG[0] + square * (_LOG[1] + square * (_LOG[2] + square * _LOG[3])))


@inner_kernel
def exp2(x: float) -> float:
    """2 to the power `x`, which is held within -100 to 100."""
    x = min(max(x, f32(-100)), f32(100))
    whole = np.floor(x + f32(0.5))
    z = x - whole
    series = _EXP[0] + z * (_EXP[1] + z * (_EXP[2] + z * (_EXP[3] + z * (_EXP[4] + z * (_EXP[5] + z * _EXP[6])))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(f32)


@inner_kernel
def softmax(logits: Floats, probabilities: Floats) -> float:
    """Shift `logits` in place to log probabilities, give the probabilities too, and return the entropy."""
    top = logits[0]
    for n in range(len(logits)):
        top = max(top, logits[n])
    total = f32(0)
    for n in range(len(logits)):
        probabilities[n] = exp2(logits[n] - top)
        total += probabilities[n]
    shift, scale, entropy = top + log2(total), f32(1) / total, f32(0)
    for n in range(len(logits)):
        logits[n] -= shift
        probabilities[n] *= scale
        entropy -= probabilities[n] * logits[n]
    return max(entropy, 0.0)


@inner_kernel
def to_logs(weights: Floats) -> float:
    """Turn weights into log probabilities in place, and return the entropy."""
    total = f32(0)
    for n in range(len(weights)):
        total += weights[n]
    scale, entropy = f32(1) / total, f32(0)
    for n in range(len(weights)):
        p = weights[n] * scale
        weights[n] = log2(p)
        entropy -= p * weights[n]
    return max(entropy, 0.0)
