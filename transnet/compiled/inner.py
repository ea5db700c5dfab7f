"""Inner products that add in a fixed order.

With `fastmath`, LLVM picks the order, and picks another each time that it optimises a kernel again: the
process that compiled the kernels would then disagree with those that load them from the cache.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transnet.compiled.jit import kernel
from transnet.compiled.struct import Floats, data_pointer

WIDTH = 64
"""The lengths that `inner_singles` takes are multiples of this."""


def horizontal_sum(builder: Any, vector: Any) -> Any:
    """For intrinsics: a vector's halves are added until one number is left, which is returned as a double."""
    while (half := vector.type.count // 2) > 0:
        masks = (ir.Constant(ir.VectorType(ir.IntType(32), half), list(range(at, at + half))) for at in (0, half))
        vector = builder.fadd(*[builder.shuffle_vector(vector, vector, mask) for mask in masks])
    return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())


@intrinsic
def inner_singles(_: Any, left: types.Type, right: types.Type, length: types.Integer) -> Any:
    """Of two single-precision arrays, on portable vectors."""
    vector = ir.VectorType(ir.FloatType(), WIDTH)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = [data_pointer(context, builder, kind, arguments[i], vector) for i, kind in enumerate((left, right))]
        sums = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, builder.udiv(arguments[2], arguments[2].type(WIDTH))) as loop:
            factors = [builder.load(builder.gep(pointer, [loop.index]), align=4) for pointer in pointers]
            builder.store(builder.fadd(builder.load(sums), builder.fmul(*factors)), sums)
        return horizontal_sum(builder, builder.load(sums))

    return types.float64(left, right, types.int64), build


@kernel
def inner(left: Floats, right: Floats, length: int) -> float:
    """Of two double-precision arrays, in four interleaved sums."""
    first = second = third = fourth = 0.0
    for quad in range(length >> 2):
        i = 4 * quad
        first += left[i] * right[i]
        second += left[i + 1] * right[i + 1]
        third += left[i + 2] * right[i + 2]
        fourth += left[i + 3] * right[i + 3]
    for i in range(length & ~3, length):
        first += left[i] * right[i]
    return (first + third) + (second + fourth)
