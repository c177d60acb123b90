"""The decorator for compiled kernels, and the array types that they take."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from forehear.jit.cache import KernelCache
from forehear.jit.compiler import KernelCompiler

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = Any  # a structured array: kernels read its fields as attributes, which numpy's own types do not describe
F = TypeVar("F", bound=Callable[..., Any])
# Casts for use in kernels. numba compiles a kernel again for each type, and each literal, that it is called with.
f32: Any = np.float32
i64: Any = np.int64
u64: Any = np.uint64  # an unsigned index needs no test for counting from the end
flag: Any = np.bool_

_numba: Any = numba  # its type stubs leave out the settings and options used here
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": KernelCompiler}
    compiled = _numba.njit(**options)(function)
    if "no_cpython_wrapper" not in options:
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
    """A lean kernel that only other kernels may call. It is compiled and kept as a part of them."""
    return _compile(function, _nrt=False, fastmath=_REORDER, no_cpython_wrapper=True)


def fixed(kernel: F) -> F:
    """A way into a kernel for a caller whose arguments always have the types of its first call, which nothing checks.

    Working out the types of a few named tuples of arrays takes numba longer than many kernels take to run.
    """

    def first_call(*args: Any) -> Any:
        entry = cast(Any, kernel).compile(tuple(map(numba.typeof, args)))
        way_in.__setstate__((entry, (), None, vars(way_in)))  # later calls pass through no Python
        return entry(*args)

    way_in: Any = partial(first_call)
    way_in.first_call = first_call  # or it would be freed while it runs
    return cast(F, way_in)
