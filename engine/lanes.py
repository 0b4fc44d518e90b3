"""Sixteen float32 as one value in a kernel, which LLVM maps to whatever SIMD the CPU has.

Numba vectorizes long loops only. Votes and the ranker's layers are many short ones.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 16

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [row])


def _load(_: Any, array: Any, row: Any) -> Any:
    """`load(array, row)`: that row of a contiguous float32 array, taken as rows of sixteen."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, row), generate


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, row, lanes), generate


def table(rows: NDArray[np.float32]) -> Any:
    """Constant rows of sixteen, which a kernel reads as `name(row)`.

    Numba would not align a global array, so that each row would straddle two cache lines.
    """

    def look_up(_: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            constant = ir.ArrayType(_VECTOR, len(rows))([_VECTOR(row) for row in rows.tolist()])
            data = cgutils.global_constant(builder, "table", constant)
            number = context.cast(builder, arguments[0], row, types.intp)
            return builder.load(builder.gep(data, [number.type(0), number]))

        return _LANES(row), generate

    return intrinsic(look_up)


def _spread(_: Any, number: Any) -> Any:
    """`spread(number)`: the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], number, types.float32)
        first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(number), generate


def _larger(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _LANES(left, right), generate


def _rough_log2(_: Any, lanes: Any) -> Any:
    """A positive float's bits, read as a number: exact at powers of two and straight between."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(32), WIDTH))
        scaled = builder.fmul(builder.sitofp(bits, _VECTOR), _VECTOR([2.0**-23] * WIDTH))
        return builder.fsub(scaled, _VECTOR([127.0] * WIDTH))

    return _LANES(lanes), generate


def _define(instruction: str, *operations: Callable[..., Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    for operation in operations:
        type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
        lower_builtin(operation, _LANES, _LANES)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)
load, store, spread = intrinsic(_load), intrinsic(_store), intrinsic(_spread)
larger, rough_log2 = intrinsic(_larger), intrinsic(_rough_log2)
