"""Vectors of float32 lanes for numba, which keep the sums of a product in registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from leeway.kernels.cpu import CPU_FEATURES, INLINE

# Four sums of this width fill about half the vector registers.
LANES = 64 if CPU_FEATURES.get("avx512f") else 16
_FUSE = ("contract",)
TypeAndCode = tuple[Any, Callable[..., Any]]


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"LeewayVector{lanes}")
        self.lanes = lanes


def _floats(lanes: int) -> Any:
    return ir.VectorType(ir.FloatType(), lanes)


register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.lanes))
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: int) -> Any:
    """The address of arguments[0][arguments[1]], as a pointer to a vector."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    if kind.ndim == 1:
        parts = [(arguments[1], index_kind)]
    else:
        parts = list(zip(cgutils.unpack_tuple(builder, arguments[1]), index_kind, strict=True))
    index = [context.cast(builder, value, its_kind, types.intp) for value, its_kind in parts]
    item = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(item, _floats(lanes).as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(_floats(lanes)(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * lanes)


def loader(lanes: int) -> Any:
    """A function load(array, index), which gives that many floats from the index onwards."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

    return intrinsic(lambda _, array, index: (_Vector(lanes)(array, index), code))


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _address(context, builder, signature, arguments, vector.lanes), align=4
        )

    return types.void(array, index, vector), code


@intrinsic
def repeat(_: Any, value: Any) -> TypeAndCode:
    """The same number in each of LANES lanes."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0], LANES)

    return _Vector(LANES)(types.float32), code


def _define(symbols: tuple[Callable[..., Any], ...], instruction: str) -> None:
    """Give vectors an operator. A number on either side stands for itself in every lane."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> TypeAndCode:
        vector = a if isinstance(a, _Vector) else b

        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sides = zip(arguments, signature.args, strict=True)
            values = [
                v if kind == vector else _repeated(builder, v, vector.lanes) for v, kind in sides
            ]
            return getattr(builder, instruction)(*values, flags=_FUSE)

        return vector(*(kind if kind == vector else types.float32 for kind in (a, b))), code

    def choose(a: Any, b: Any) -> Callable[..., Any] | None:
        return (lambda a, b: apply(a, b)) if _Vector in (type(a), type(b)) else None

    for symbol in symbols:
        overload(symbol, jit_options=INLINE, strict=False)(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")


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
