"""A few operations on vectors of `LANES` doubles, for use inside kernels.

The compiler vectorises a plain loop over lanes, but then keeps every value in memory. Explicit
vectors stay in registers, which doubles the speed of DTW. They have `+`, `-`, `*` and `/`.

Nothing here checks bounds: an array is taken as flat memory, and must be C-contiguous.
"""

import operator
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from finmine._core.arrays import Floats

Vector: TypeAlias = Any

# Numba files compiled code under this very string, so its cache cannot serve another shape.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512, _AVX, _FMA = (name in _FEATURES.split(",") for name in ("+avx512f", "+avx", "+fma"))

# A vector spans two registers, and ROWS rows of a DTW table fit in registers at once.
# With 16 registers a third row spills under some LLVM versions, and then costs 30%.
# LANES is a power of two: LLVM pads any other vector in memory.
LANES, ROWS = (16, 4) if _AVX512 else (8, 2) if _AVX else (4, 2)

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_CACHE_LINE = 64


class _VectorType(types.Type):
    """What Numba knows a vector as."""


_VECTOR = _VectorType(f"float64x{LANES}")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def empty_vectors(count: int) -> Floats:
    """Memory for `count` vectors, none of which straddles a cache line."""
    memory = np.empty(count * LANES + _CACHE_LINE // 8)
    start = -memory.ctypes.data % _CACHE_LINE // 8
    return memory[start : start + count * LANES].reshape(count, LANES)


def _instruction(returns: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *operands)` callable from kernels. It gets an array as a pointer."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(call.args, values, strict=True)
            ]
            result = emit(builder, *operands)
            return context.get_dummy_value() if returns is types.void else result

        def declare(context: Any, *kinds: Any) -> Any:
            return returns(*kinds), generate

        declare.__name__, declare.__signature__ = emit.__name__, signature(emit)  # type: ignore[attr-defined]
        return intrinsic(declare)

    return define


def _slot(builder: Any, array: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(array, _DOUBLES.as_pointer()), [index])


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_DOUBLES, None), number, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
    return builder.shuffle_vector(first, first, zeros)


def _lesser(builder: Any, a: Vector, b: Vector) -> Vector:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _fused(builder: Any, a: Vector, b: Vector, c: Vector) -> Vector:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
    fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{LANES}f64")
    return builder.call(fma, [a, b, c])


@_instruction(_VECTOR)
def load(builder: Any, array: Any, index: Any) -> Vector:
    """Vector number `index` of an array."""
    return builder.load(_slot(builder, array, index), align=8)


@_instruction(_VECTOR)
def load_from(builder: Any, array: Any, index: Any) -> Vector:
    """The vector that begins at float number `index` of an array."""
    return builder.load(
        builder.bitcast(builder.gep(array, [index]), _DOUBLES.as_pointer()), align=8
    )


@_instruction(types.void)
def store(builder: Any, array: Any, index: Any, vector: Vector) -> None:
    """Overwrite vector number `index` of an array."""
    builder.store(vector, _slot(builder, array, index), align=8)


@_instruction(_VECTOR)
def splat(builder: Any, number: Any) -> Vector:
    """A float in every lane."""
    return _spread(builder, number)


@_instruction(_VECTOR)
def broadcast(builder: Any, array: Any, index: Any) -> Vector:
    """Float number `index` of an array, in every lane."""
    return _spread(builder, builder.load(builder.gep(array, [index])))


@_instruction(types.CPointer(_VECTOR))
def registers(builder: Any) -> Any:
    """Room for ROWS + 1 vectors. It becomes registers once the loops over it are unrolled."""
    return cgutils.alloca_once(builder, _DOUBLES, size=ROWS + 1)


@_instruction(_VECTOR)
def cheapest(builder: Any, diagonal: Vector, left: Vector, above: Vector) -> Vector:
    """The least of a cell's three neighbours, in the order that is quickest on this CPU."""
    if not _AVX512:
        return _lesser(builder, _lesser(builder, diagonal, above), left)
    # The bits of costs sort as integers do, which gives the idle integer pipes a share.
    a, b = builder.bitcast(diagonal, _BITS), builder.bitcast(left, _BITS)
    earlier = builder.bitcast(builder.select(builder.icmp_signed("<", a, b), a, b), _DOUBLES)
    return _lesser(builder, earlier, above)


@_instruction(_VECTOR)
def difference(builder: Any, a: Vector, b: Vector, one: Vector) -> Vector:
    """`a - b`, as `a - b × one` where that spares the busy adders. Both round alike.

    `one` must be known only at run time, or the compiler turns this back into a subtraction.
    """
    return _fused(builder, builder.fneg(b), one, a) if _FMA else builder.fsub(a, b)


@_instruction(_VECTOR)
def total(builder: Any, a: Vector, b: Vector, one: Vector) -> Vector:
    """`a + b`, likewise off the adders where they must also take every minimum."""
    return _fused(builder, b, one, a) if _FMA and not _AVX512 else builder.fadd(a, b)


@_instruction(_VECTOR)
def square_plus(builder: Any, a: Vector, b: Vector) -> Vector:
    """`a² + b`, in one step where the CPU can. CPUs round alike only if b is 0 or infinite."""
    return _fused(builder, a, a, b) if _FMA else builder.fadd(builder.fmul(a, a), b)


@_instruction(_VECTOR)
def product_plus(builder: Any, a: Vector, b: Vector, c: Vector) -> Vector:
    """`a × b + c`, in one step where the CPU can. CPUs may differ in the last bit."""
    return _fused(builder, a, b, c) if _FMA else builder.fadd(builder.fmul(a, b), c)


@_instruction(_VECTOR)
def root(builder: Any, a: Vector) -> Vector:
    """The square root in each lane."""
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES])
    sqrt = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
    return builder.call(sqrt, [a])


@_instruction(_VECTOR)
def lesser(builder: Any, a: Vector, b: Vector) -> Vector:
    """The lesser of two in each lane."""
    return _lesser(builder, a, b)


@_instruction(_VECTOR)
def greater(builder: Any, a: Vector, b: Vector) -> Vector:
    """The greater of two in each lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(_VECTOR)
def if_equal(builder: Any, a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`then` in the lanes where a equals b, and `otherwise` in the rest."""
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@_instruction(_VECTOR)
def if_greater(builder: Any, a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`then` in the lanes where a is above b, and `otherwise` in the rest."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_instruction(types.boolean)
def any_within(builder: Any, a: Vector, limit: Vector) -> Any:
    """Whether a is at most `limit` in some lane."""
    mask = builder.bitcast(builder.fcmp_ordered("<=", a, limit), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(symbol, _VectorType, _VectorType)(
        lambda context, builder, call, operands: getattr(builder, instruction)(*operands)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
