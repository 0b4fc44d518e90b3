"""Single instructions on 64-bit words, which Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _ones_in(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _leading_zeros(_: Any, number: Any) -> Any:
    """64 less `int.bit_length`, and 0 for a negative number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _either(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, for a condition on which a branch would be mispredicted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return yes(types.boolean, yes, yes), generate


ones_in, leading_zeros, either = intrinsic(_ones_in), intrinsic(_leading_zeros), intrinsic(_either)
