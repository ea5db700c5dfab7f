"""Loops on portable vectors: blends, and inner products that add in a fixed order.

With `fastmath`, LLVM picks the order, and picks another each time that it optimises a kernel again: the
process that compiled the kernels would then disagree with those that load them from the cache.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, apart, data_pointer, tail

WIDTH = 64
"""The lengths that `inner_singles` takes are multiples of this."""
_BLOCK, QUAD = 8, 4


def repeated(builder: Any, vector: ir.VectorType, number: Any) -> Any:
    """For intrinsics: a number in every lane."""
    first = builder.insert_element(ir.Constant(vector, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))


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


@intrinsic
def _add_block(_: Any, total: types.Type, scale: types.Float, addend: types.Type) -> Any:
    vector = ir.VectorType(ir.DoubleType(), _BLOCK)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, terms = (data_pointer(context, builder, signature.args[i], arguments[i], vector) for i in (0, 2))
        scales = repeated(builder, vector, arguments[1])
        added = builder.fadd(builder.load(sums, align=8), builder.fmul(scales, builder.load(terms, align=8)))
        builder.store(added, sums, align=8)
        return context.get_dummy_value()

    return types.none(total, types.float64, addend), build


@intrinsic
def blend(_: Any, out: Any, heads: Any, tails: Any, count: Any, coins: Any, coin_of: Any) -> Any:
    """Take each double from `heads` if its bit of `coins` is set, else from `tails`. It goes on to a whole QUAD."""
    words = ir.VectorType(ir.IntType(64), QUAD)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [data_pointer(context, builder, signature.args[i], arguments[i], words) for i in (0, 1, 2, 5)]
        count, coins = arguments[3], repeated(builder, words, arguments[4])
        with cgutils.for_range(
            builder, builder.udiv(builder.add(count, count.type(QUAD - 1)), count.type(QUAD))
        ) as loop:
            out, *given = (builder.gep(array, [loop.index]) for array in arrays)
            heads, tails, bits = (builder.load(each, align=8) for each in given)
            tossed = builder.lshr(coins, builder.and_(bits, ir.Constant(words, 63)))
            is_heads = builder.trunc(tossed, ir.VectorType(ir.IntType(1), QUAD))
            apart(builder.store(builder.select(is_heads, heads, tails), out, align=8))
        return context.get_dummy_value()

    return types.none(out, heads, tails, types.int64, types.int64, coin_of), build


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@inline_kernel
def padded(length: int) -> int:
    """The length of a row for `add_padded`."""
    return (max(length, 1) + _BLOCK - 1) & -_BLOCK


@inline_kernel
def add_padded(total: Floats, scale: float, addend: Floats, length: int) -> None:
    """total += scale x addend. On short rows, a loop that numba vectorises spends most of its time on the ends."""
    _add_block(total, scale, addend)
    start = _BLOCK
    while start < length:
        _add_block(tail(total, start), scale, tail(addend, start))
        start += _BLOCK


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
