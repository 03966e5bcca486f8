"""Machine operations that the text parser needs and Numba does not offer.

Integers are int64 throughout and wrap around. Loads are unchecked and little-endian: the caller
pads its buffer.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32
_BYTE, _WORD, _WIDE = ir.IntType(8), ir.IntType(64), ir.IntType(128)
_VECTOR = ir.VectorType(_BYTE, LANES)


def _typed(result: Any, given: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """A signature and code for `emit(builder, *operands)`. An array arrives as its address."""
    kinds = [kind if isinstance(kind, types.Array) else types.int64 for kind in given]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        return emit(builder, *operands)

    return result(*kinds), generate


def _load(builder: Any, data: Any, position: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [position]), kind.as_pointer()), align=1)


def _matches(builder: Any, data: Any, position: Any, wanted: list[Any]) -> Any:
    """A bit for each of the next LANES bytes that is one of `wanted`."""
    lanes, found = _load(builder, data, position, _VECTOR), None
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    for value in wanted:
        single = builder.insert_element(_VECTOR(None), builder.trunc(value, _BYTE), _WORD(0))
        equal = builder.icmp_unsigned(
            "==", lanes, builder.shuffle_vector(single, single, everywhere)
        )
        found = equal if found is None else builder.or_(found, equal)
    return builder.zext(builder.bitcast(found, ir.IntType(LANES)), _WORD)


@intrinsic
def byte_at(context: Any, data: Any, position: Any) -> Any:
    return _typed(types.int64, (data, position), lambda b, *at: b.zext(_load(b, *at, _BYTE), _WORD))


@intrinsic
def word_at(context: Any, data: Any, position: Any) -> Any:
    """Eight bytes, the first of them lowest."""
    return _typed(types.int64, (data, position), lambda b, *at: _load(b, *at, _WORD))


@intrinsic
def stops_at(context: Any, data: Any, position: Any, one: Any, other: Any) -> Any:
    """A bit for each of the next LANES bytes that is `one`, `other` or a line end."""

    def emit(builder: Any, data: Any, position: Any, *wanted: Any) -> Any:
        return _matches(builder, data, position, [*wanted, _WORD(10), _WORD(13)])

    return _typed(types.int64, (data, position, one, other), emit)


@intrinsic
def trailing_zeros(context: Any, word: Any) -> Any:
    return _typed(types.int64, (word,), lambda b, word: b.cttz(word, ir.IntType(1)(0)))


@intrinsic
def leading_zeros(context: Any, word: Any) -> Any:
    return _typed(types.int64, (word,), lambda b, word: b.ctlz(word, ir.IntType(1)(0)))


@intrinsic
def count_ones(context: Any, word: Any) -> Any:
    return _typed(types.int64, (word,), lambda b, word: b.ctpop(word))


@intrinsic
def shift_down(context: Any, word: Any, bits: Any) -> Any:
    """`>>` that brings in zeros."""
    return _typed(types.int64, (word, bits), lambda b, word, bits: b.lshr(word, bits))


@intrinsic
def wrapping_add(context: Any, one: Any, other: Any) -> Any:
    """Numba's own `+` and `*` let the compiler assume that nothing overflows."""
    return _typed(types.int64, (one, other), lambda b, one, other: b.add(one, other))


@intrinsic
def wrapping_product(context: Any, one: Any, other: Any) -> Any:
    return _typed(types.int64, (one, other), lambda b, one, other: b.mul(one, other))


@intrinsic
def high_product(context: Any, one: Any, other: Any) -> Any:
    """The upper half of the unsigned 128-bit product."""

    def emit(builder: Any, one: Any, other: Any) -> Any:
        product = builder.mul(builder.zext(one, _WIDE), builder.zext(other, _WIDE))
        return builder.trunc(builder.lshr(product, _WIDE(64)), _WORD)

    return _typed(types.int64, (one, other), emit)
