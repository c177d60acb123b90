"""The decorator for compiled kernels, and the array types that they take."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from forehear.kernel_cache import KernelCache

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = Any  # a structured array: kernels read its fields as attributes, which numpy's own types do not describe
F = TypeVar("F", bound=Callable[..., Any])
# Casts for use in kernels. numba compiles a kernel again for each type, and each literal, that it is called with.
f32: Any = np.float32
i64: Any = np.int64
flag: Any = np.bool_

_numba: Any = numba  # its type stubs leave out the settings and options used here
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def _skip_blas_probe() -> None:
    """numba imports scipy.linalg only to choose how `np.correlate` sums, which costs 0.2 s and 25 MB at each start."""
    probe = "scipy.linalg.cython_blas"
    if probe not in sys.modules:
        sys.modules[probe] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[probe]


_skip_blas_probe()


def _compile(function: F, **options: Any) -> F:
    compiled = _numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    compiled._cache = KernelCache(compiled)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return _compile(function)


def vector_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that its loops use the processor's vector units."""
    return _compile(function, fastmath=_REORDER)


def lean_kernel(function: F) -> F:
    """A vector kernel that allocates nothing, and so need not count references to each array at each call."""
    return _compile(function, _nrt=False, fastmath=_REORDER)


def inner_kernel(function: F) -> F:
    """A lean kernel that only other kernels may call. It compiles faster for having no entry from Python."""
    return _compile(function, _nrt=False, fastmath=_REORDER, no_cpython_wrapper=True)


def fixed(kernel: F) -> F:
    """A way into a kernel for a caller whose arguments always have the types of its first call, which nothing checks.

    Working out the types of a few named tuples of arrays takes numba longer than many kernels take to run.
    """
    entry: Any = None

    def call(*args: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = cast(Any, kernel).compile(tuple(map(numba.typeof, args)))
        return entry(*args)

    return cast(F, call)
