"""How this package compiles its inner loops, and how they see Arrow's strings."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile once per installation, and release the GIL so that threads run side by side."""
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function))


def inline(function: _Function) -> _Function:
    return cast(_Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))


def utf8_buffers(strings: pa.Array) -> tuple[Array, Array]:
    """The bytes of a large_string array, and where each string starts in them, without a copy."""
    _, offsets, data = strings.buffers()
    views = np.frombuffer(data or b"", np.uint8), np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    for view in views:
        view.flags.writeable = False  # One array type, so each kernel is compiled once.
    return views


def strings_from(data: Array, offsets: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def offsets_of(lengths: Array) -> Array:
    """[2, 3] -> [0, 2, 5]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """The ranges [start, start + length), joined."""
    offsets = offsets_of(lengths)
    return np.asarray(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths))


def runs_within(offsets: Array, budget: int) -> list[tuple[int, int]]:
    """Cut items, given by their offsets, into consecutive runs of about `budget`. A larger item stands alone."""
    runs, first = [], 0
    while first < len(offsets) - 1:
        last = max(int(np.searchsorted(offsets, offsets[first] + budget, side="right")) - 1, first + 1)
        runs.append((first, last))
        first = last
    return runs
