"""A hint to the CPU. On large data, most of a list's time is spent waiting for memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)
_READ_AND_KEEP = _INT(0), _INT(3), _INT(1)


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    """`prefetch(array, row)`: start loading that row. One out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0])
        number = context.cast(builder, arguments[1], row, types.intp)
        offset = builder.mul(number, builder.extract_value(data.strides, 0))
        address = builder.gep(builder.bitcast(data.data, _BYTES), [offset])
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [_BYTES], kind)
        builder.call(hint, [address, *_READ_AND_KEEP])

    return types.none(array, row), generate


prefetch = intrinsic(_prefetch)
