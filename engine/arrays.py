"""Array types, and growth, as the kernels use them."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from engine.compiled import kernel
from engine.pages import allocate

Floats: TypeAlias = NDArray[np.float32]
Numbers: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

# Numba compiles a callee again for each new argument type, and even for each literal. Casting to
# int64 avoids that. An unsigned index spares the check for a negative one.
int64 = cast(Callable[[Any], int], np.int64)
uint64 = cast(Callable[[Any], int], np.uint64)
float32 = cast(Callable[[Any], float], np.float32)

Array = TypeVar("Array", bound=NDArray[Any])


@kernel
def grown(array: Array, size: int) -> Array:
    """`array`, or a zero-padded copy if it is shorter than `size`."""
    if size <= len(array):
        return array
    longer = allocate(size + size // 4, array)
    longer.view(np.uint8)[:] = 0
    for place in range(len(array)):
        longer[place] = array[place]
    return longer  # type: ignore[no-any-return]


@kernel
def ascending(keys: Longs) -> Longs:
    """The order that sorts `keys`. One kernel, since each use of `argsort` is slow to compile."""
    return np.argsort(keys, kind="mergesort")
