"""A hint to the CPU. On large data, most of a list's time is spent waiting for memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from engine.arrays import Records, int64
from engine.compiled import kernel

_LINE = 64
_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)
_READ_AND_KEEP = _INT(0), _INT(3), _INT(1)


def _hint(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, _BYTES), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        builder.call(hint, [address, *_READ_AND_KEEP])

    return types.none(array, types.int64), generate


_fetch_byte = intrinsic(_hint)


@kernel
def prefetch(array: Records, row: int) -> None:
    """Start loading the cache line where that row begins. One out of bounds does no harm."""
    _fetch_byte(array, int64(row) * array.strides[0])


@kernel
def prefetch_rows(array: Records, first: int, count: int) -> None:
    start, size = int64(first) * array.strides[0], int64(count) * array.strides[0]
    for offset in range(start, start + size, _LINE):
        _fetch_byte(array, offset)
    _fetch_byte(array, start + size - 1)
