"""Vectors of single-precision numbers, on which kernels do arithmetic a block of conditions at a time.

numba vectorises neither tanh nor a sum whose order is fixed. These are LLVM's portable vectors, so they do.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from transnet.compiled.inner import horizontal_sum, repeated
from transnet.compiled.jit import declare
from transnet.compiled.struct import apart, data_pointer

LANES = 32
Lanes: TypeAlias = Any
"""LANES numbers. Beside one, in `+ - * /` and in the functions here, a float stands for itself in every lane."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vector(context: Any, builder: Any, kind: types.Type, value: Any) -> Any:
    if kind == _lanes:
        return value
    return repeated(builder, _VECTOR, context.cast(builder, value, kind, types.float32))


def _built_in(result: types.Type, build: Callable[..., Any]) -> Any:
    """A function for kernels alone. `build(builder, *arguments)` gets every argument as a vector."""

    def function(*_: Any) -> Any:
        raise TypeError("only kernels have lanes")

    declare(function, result)
    lower_builtin(function, types.VarArg(types.Any))(_on_vectors(build))
    return function


def _on_vectors(build: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(signature.args, arguments, strict=True)
        return build(builder, *(_as_vector(context, builder, kind, value) for kind, value in pairs))

    return lower


def _intrinsic(name: str) -> Any:
    def build(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), vectors)

    return _built_in(_lanes, build)


def _choice(relation: str) -> Any:
    return _built_in(
        _lanes, lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered(relation, a, b), yes, no)
    )


for _operator, _name in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _cases = [_lanes(_lanes, _lanes), _lanes(_lanes, types.float64), _lanes(types.float64, _lanes)]
    infer_global(_operator)(type("Arithmetic", (ConcreteTemplate,), {"cases": _cases}))
    for _case in _cases:
        lower_builtin(_operator, *_case.args)(_on_vectors(getattr(ir.IRBuilder, _name)))

spread = _built_in(_lanes, lambda builder, vector: vector)
total = _built_in(types.float64, horizontal_sum)
multiply_add = _intrinsic("fmuladd")
magnitude, exponential, logarithm, power = map(_intrinsic, ("fabs", "exp", "log", "pow"))
if_above, if_equal = _choice(">"), _choice("==")
"""`if_above(a, b, yes, no)` is `yes` in the lanes where a > b, and `no` in the others, also for NaN."""
any_above = _built_in(
    types.boolean,
    lambda builder, a, b: builder.icmp_unsigned(
        "!=", builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES)), ir.IntType(LANES)(0)
    ),
)


def load(array: Any, start: int) -> Lanes:
    """From singles, or from 16-bit integers."""
    raise TypeError("only kernels have lanes")


def store(array: Any, start: int, lanes: Lanes) -> None:
    raise TypeError("only kernels have lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, start = signature.args[0], context.cast(builder, arguments[1], signature.args[1], types.int64)
    if isinstance(kind, types.Array):
        length = context.make_array(kind)(context, builder, arguments[0]).nitems
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, length)
    element = context.get_value_type(kind.dtype)
    first = builder.gep(data_pointer(context, builder, kind, arguments[0], element), [start], inbounds=True)
    return builder.bitcast(first, ir.VectorType(element, LANES).as_pointer())


@lower_builtin(load, types.VarArg(types.Any))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = builder.load(_address(context, builder, signature, arguments), align=2)
    return vector if vector.type == _VECTOR else builder.sitofp(vector, _VECTOR)


@lower_builtin(store, types.VarArg(types.Any))
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = _as_vector(context, builder, signature.args[2], arguments[2])
    apart(builder.store(vector, _address(context, builder, signature, arguments), align=4))
    return context.get_dummy_value()


declare(load, _lanes)
declare(store, types.none)
