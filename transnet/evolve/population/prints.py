"""Fingerprints of genotypes. They have 64 bits, so two different genotypes share one with a chance below 1e-19."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import data_pointer, tail
from transnet.model.genotype import Genotypes

BLOCK = 8
_SPREAD, _STRIDE = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D
_WORD = ir.IntType(64)
_WORDS, _WEIGHTS, _FLAGS = (ir.VectorType(kind, BLOCK) for kind in (_WORD, ir.DoubleType(), ir.IntType(1)))


def _scrambled(builder: Any, words: Any) -> Any:
    """For intrinsics: of one word, or of a vector."""

    def folded(words: Any) -> Any:
        return builder.xor(words, builder.lshr(words, ir.Constant(words.type, 32)))

    for _ in range(2):
        words = builder.mul(folded(words), ir.Constant(words.type, _SPREAD))
    return folded(words)


@intrinsic
def _scramble(_: Any, word: types.Integer) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: _scrambled(builder, arguments[0])


@intrinsic
def blend_block(_: Any, out: Any, heads: Any, tails: Any, coins: Any, start: Any, end: Any) -> Any:
    """Take up to BLOCK weights from `start`, each from the row that a bit of `coins` says. Returns their print."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def call(name: str, returned: Any, *given: Any) -> Any:
            kind = ir.FunctionType(returned, [each.type for each in given])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), given)

        def repeated(word: Any) -> Any:
            first = builder.insert_element(ir.Constant(_WORDS, None), word, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), None))

        *arrays, coins, start, end = arguments
        pairs = zip(signature.args, arrays, strict=False)
        firsts = [builder.gep(data_pointer(context, builder, *pair, ir.DoubleType()), [start]) for pair in pairs]
        out, *parents = (builder.bitcast(first, _WEIGHTS.as_pointer()) for first in firsts)
        rows = builder.add(repeated(start), ir.Constant(_WORDS, list(range(BLOCK))))
        is_used, zeros, align = builder.icmp_signed("<", rows, repeated(end)), _WEIGHTS(None), ir.IntType(32)(8)
        either = [call(f"masked.load.v{BLOCK}f64.p0", _WEIGHTS, parent, align, is_used, zeros) for parent in parents]
        weights = builder.select(builder.bitcast(builder.trunc(coins, ir.IntType(BLOCK)), _FLAGS), *either)
        call(f"masked.store.v{BLOCK}f64.p0", ir.VoidType(), weights, out, align, is_used)
        words = builder.bitcast(builder.fadd(weights, zeros), _WORDS)  # -0 becomes 0
        prints = _scrambled(builder, builder.add(words, builder.mul(rows, ir.Constant(_WORDS, _STRIDE))))
        return call(f"vector.reduce.add.v{BLOCK}i64", _WORD, prints)

    return types.int64(out, heads, tails, types.int64, types.int64, types.int64), build


@inline_kernel
def edge_print(genotypes: Genotypes, cell: int) -> int:
    return _scramble((genotypes.gene[cell] + 1) * _STRIDE + genotypes.regulator[cell])


@inline_kernel
def allele_print(edge: int, weight: float) -> int:
    """Of the edge with this print, when it has this weight."""
    return _scramble(edge + int(np.float64(weight + 0.0).view(np.int64)))


@kernel
def wiring_print(genotypes: Genotypes, row: int) -> int:
    """Of the edges without their weights."""
    total = 1
    for cell in range(row * genotypes.capacity, row * genotypes.capacity + genotypes.size[row]):
        total += edge_print(genotypes, cell)
    return total


@inline_kernel
def fingerprint_of(genotypes: Genotypes, row: int, wiring: int) -> int:
    """The `wiring_print` plus the prints of the weights."""
    weights, size, total = tail(genotypes.weight, row * genotypes.capacity), genotypes.size[row], wiring
    for start in range(0, size, BLOCK):
        total += blend_block(weights, weights, weights, 0, start, size)
    return total
