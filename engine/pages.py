"""Advice to Linux about the memory under large arrays. Other systems get none."""

import mmap
import sys
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from engine.compiled import kernel

_HUGE_PAGE = 2**21
_LINUX = sys.platform == "linux"
_HUGE, _UNNEEDED = (getattr(mmap, name, 0) for name in ("MADV_HUGEPAGE", "MADV_DONTNEED"))
_madvise = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@kernel
def allocate(size: int, like: NDArray[Any]) -> Any:
    """An empty array with the dtype of `like`, on huge pages, which random reads wait less for.

    NumPy asks for them by itself, and Numba does not.
    """
    array = np.empty(size, like.dtype)
    _advise(np.int64(array.ctypes.data), array.nbytes, _HUGE)
    return array


@kernel
def release(array: NDArray[Any]) -> None:
    """Give back the memory under a contiguous array, whose values are lost."""
    _advise(np.int64(array.ctypes.data), array.nbytes, _UNNEEDED)


@kernel
def _advise(start: Any, size: int, advice: int) -> None:
    """Only about the huge pages that lie wholly within the range."""
    first, stop = start + -start % _HUGE_PAGE, (start + size) // _HUGE_PAGE * _HUGE_PAGE
    if _LINUX and first < stop:
        _madvise(first, stop - first, advice)
