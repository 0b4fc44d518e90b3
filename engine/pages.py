"""Large arrays on huge pages, which shorten the address lookups that random reads wait for.

NumPy asks for them by itself, and Numba does not.
"""

import mmap
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from engine.compiled import kernel

_HUGE_PAGE = 2**21
_ADVICE = getattr(mmap, "MADV_HUGEPAGE", 0)  # only Linux has it
_madvise = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@kernel
def allocate(size: int, like: NDArray[Any]) -> Any:
    """An empty array with the dtype of `like`."""
    array = np.empty(size, like.dtype)
    start = np.int64(array.ctypes.data)
    first, stop = start + -start % _HUGE_PAGE, (start + array.nbytes) // _HUGE_PAGE * _HUGE_PAGE
    if _ADVICE and first < stop:
        _madvise(first, stop - first, _ADVICE)
    return array
