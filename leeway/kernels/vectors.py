"""Vectors for numba: of floats, which keep sums in registers, and of words, which stay 32 bits."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from leeway.kernels.cpu import CPU_FEATURES, INLINE

# Four sums of this width fill about half the vector registers.
LANES = 64 if "+avx512f" in CPU_FEATURES else 16
SQUARE = 16 if LANES == 64 else 8
_FUSE = ("contract",)
TypeAndCode = tuple[Any, Callable[..., Any]]


class _Vector(types.Type):
    def __init__(self, lanes: int, element: Any = types.float32) -> None:
        super().__init__(f"LeewayVector{lanes}x{element}")
        self.lanes, self.element = lanes, element
        self.machine_type = ir.VectorType(
            ir.FloatType() if element == types.float32 else ir.IntType(32), lanes
        )


register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, kind.machine_type)
)


def _address(
    context: Any,
    builder: Any,
    signature: Any,
    arguments: Any,
    vector: _Vector,
    which: int = 0,
    down: int = 0,
) -> Any:
    """A pointer to array[index], `down` rows lower. Those are argument `which` and the next."""
    kind, index_kind = signature.args[which : which + 2]
    array, index = (
        context.make_array(kind)(context, builder, arguments[which]),
        arguments[which + 1],
    )
    if kind.ndim == 1:
        parts = [(index, index_kind)]
    else:
        parts = list(zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True))
    first, *rest = (context.cast(builder, value, its_kind, types.intp) for value, its_kind in parts)
    item = cgutils.get_item_pointer(
        context, builder, kind, array, [builder.add(first, first.type(down)), *rest]
    )
    return builder.bitcast(item, vector.machine_type.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, lanes)(ir.Undefined), value, ir.IntType(32)(0)
    )
    return _shuffle(builder, first, first, [0] * lanes)


def loader(lanes: int) -> Any:
    """A function load(array, index), which gives that many floats from the index onwards."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _address(context, builder, signature, arguments, _Vector(lanes)), align=4
        )

    return intrinsic(lambda _, array, index: (_Vector(lanes)(array, index), code))


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _address(context, builder, signature, arguments, vector), align=4
        )

    return types.void(array, index, vector), code


@intrinsic
def transpose_square(_: Any, out: Any, to: Any, array: Any, start: Any) -> TypeAndCode:
    """Copy SQUARE rows and columns from array[start] onwards to out[to], transposed."""
    line, half = _Vector(SQUARE), SQUARE // 2
    zippers = [[at + k // 2 + k % 2 * SQUARE for k in range(SQUARE)] for at in (0, half)]

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = partial(_address, context, builder, signature, arguments, line)
        rows = [builder.load(address(2, row), align=4) for row in range(SQUARE)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffle(builder, rows[k], rows[k + half], z) for k in range(half) for z in zippers
            ]
        for row, values in enumerate(rows):
            builder.store(values, address(0, row), align=4)

    return types.void(out, to, array, start), code


@intrinsic
def repeat(_: Any, value: Any) -> TypeAndCode:
    """The same number in each of LANES lanes."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0], LANES)

    return _Vector(LANES)(types.float32), code


@intrinsic
def zeros_like(_: Any, vector: Any) -> TypeAndCode:
    return vector(vector), lambda *_: vector.machine_type(None)


@intrinsic
def counting(_: Any) -> TypeAndCode:
    """The words 0, 1, 2 and so on, up to LANES."""
    words = _Vector(LANES, types.uint32)
    return words(), lambda *_: words.machine_type(list(range(LANES)))


def _define(symbol: Callable[..., Any], on_floats: str | None, on_words: str | None) -> None:
    """Give vectors an operator. A number on either side stands for itself in every lane."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> TypeAndCode:
        vector = a if isinstance(a, _Vector) else b

        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                (
                    value
                    if kind == vector
                    else _repeated(
                        builder, context.cast(builder, value, kind, vector.element), vector.lanes
                    )
                )
                for value, kind in zip(arguments, signature.args, strict=True)
            ]
            if vector.element == types.float32:
                return getattr(builder, str(on_floats))(*values, flags=_FUSE)
            return getattr(builder, str(on_words))(*values)

        return vector(a, b), code

    def choose(a: Any, b: Any) -> Callable[..., Any] | None:
        return (lambda a, b: apply(a, b)) if _Vector in (type(a), type(b)) else None

    overload(symbol, jit_options=INLINE, strict=False)(choose)


for _operator in [
    (operator.add, "fadd", "add"),
    (operator.iadd, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv", None),
    (operator.and_, None, "and_"),
    (operator.or_, None, "or_"),
    (operator.xor, None, "xor"),
    (operator.lshift, None, "shl"),
    (operator.rshift, None, "lshr"),
]:
    _define(*_operator)


@intrinsic
def clip(_: Any, vector: Any, bound: Any) -> TypeAndCode:
    """Each lane held between -bound and bound."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, high = arguments[0], _repeated(builder, arguments[1], vector.lanes)
        low = builder.fneg(high)
        value = builder.select(builder.fcmp_ordered("<", value, high), value, high)
        return builder.select(builder.fcmp_ordered(">", value, low), value, low)

    return vector(vector, types.float32), code


@intrinsic
def dots(_: Any, shared: Any, a: Any, b: Any, c: Any, d: Any) -> TypeAndCode:
    """The dot products of one vector with four others, which share the work of summing lanes."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        quarters = [range(at, at + LANES // 4) for at in range(0, LANES, LANES // 4)]

        def partial_sums(other: Any) -> Any:
            products = builder.fmul(arguments[0], other, flags=_FUSE)
            total, *rest = (_shuffle(builder, products, products, part) for part in quarters)
            for part in rest:
                total = builder.fadd(total, part, flags=_FUSE)
            return total

        def add_neighbours(left: Any, right: Any, lanes: int) -> Any:
            even, odd = (_shuffle(builder, left, right, range(k, lanes, 2)) for k in (0, 1))
            return builder.fadd(even, odd)

        a, b, c, d = map(partial_sums, arguments[1:])
        both = LANES // 2
        sums = add_neighbours(add_neighbours(a, b, both), add_neighbours(c, d, both), both)
        while sums.type.count > 4:
            sums = add_neighbours(sums, sums, sums.type.count)
        lanes = [builder.extract_element(sums, ir.IntType(32)(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(types.float32, 4)(shared, a, b, c, d), code
