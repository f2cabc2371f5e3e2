"""A vector of float32 lanes for numba, which keeps the sums of a product in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from leeway.kernels.cpu import CPU_FEATURES

# Four sums of this width fill about half the vector registers.
LANES = 64 if CPU_FEATURES.get("avx512f") else 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)

TypeAndCode = tuple[Any, Callable[..., Any]]


class _Vector(types.Type):
    pass


_VECTOR = _Vector("LeewayVector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of arguments[0][arguments[1], arguments[2]], as a pointer to a vector."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2)]
    item = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(item, _FLOATS.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> TypeAndCode:
    """array[row, column : column + LANES]"""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _VECTOR(array, row, column), code


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> TypeAndCode:
    """array[row, column : column + LANES] = vector"""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, column, vector), code


@intrinsic
def repeat(_: Any, value: Any) -> TypeAndCode:
    """The same number in every lane."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _VECTOR(types.float32), code


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> TypeAndCode:
    """total + a * b"""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:], flags=_FUSE), flags=_FUSE)

    return _VECTOR(total, a, b), code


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
