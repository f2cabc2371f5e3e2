"""Operations on numba's vectors that mix lanes: transposing, summing and testing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from leeway.compute.kernels.vectors import FUSE, REGISTER, TypeAndCode, Vector, shuffle

_LINE = Vector(REGISTER).machine_type
# Shuffles within groups of four lanes, and of whole groups, are twice as fast as general ones.
_WITHIN_FOURS = [
    [
        side + four + odd + k
        for four in range(0, REGISTER, 4)
        for side in (0, REGISTER)
        for k in (0, 2)
    ]
    for odd in (0, 1)
]
_OF_FOURS = [[four + k for four in range(odd, 2 * REGISTER, 8) for k in range(4)] for odd in (0, 4)]


@intrinsic
def transpose_square(_: Any, out: Any, array: Any, rows: Any) -> TypeAndCode:
    """out[i, j] = array[rows[j], i], for i and j below REGISTER."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(which: int, *index: Any) -> Any:
            kind = signature.args[which]
            values = context.make_array(kind)(context, builder, arguments[which])
            return cgutils.get_item_pointer(context, builder, kind, values, index)

        def line(which: int, row: Any) -> Any:
            return builder.bitcast(address(which, row, cgutils.intp_t(0)), _LINE.as_pointer())

        def unzipped(lines: Any, masks: list[list[int]]) -> list[Any]:
            for _ in range(len(lines).bit_length() - 1):
                pairs = list(zip(lines[::2], lines[1::2], strict=True))
                lines = [shuffle(builder, a, b, mask) for mask in masks for a, b in pairs]
            return lines

        chosen = (builder.load(address(2, cgutils.intp_t(k))) for k in range(REGISTER))
        lines = [
            builder.load(line(1, context.cast(builder, row, rows.dtype, types.intp)), align=4)
            for row in chosen
        ]
        fours = [unzipped(lines[at : at + 4], _WITHIN_FOURS) for at in range(0, REGISTER, 4)]
        for offset, alike in enumerate(zip(*fours, strict=True)):
            for four, values in enumerate(unzipped(alike, _OF_FOURS)):
                builder.store(values, line(0, cgutils.intp_t(4 * four + offset)), align=4)

    return types.void(out, array, rows), code


@intrinsic
def dots(_: Any, shared: Any, a: Any, b: Any, c: Any, d: Any) -> TypeAndCode:
    """The dot products of one vector with four others, which share the work of summing lanes."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def in_one_register(other: Any) -> Any:
            factors = (_registers(builder, each) for each in (arguments[0], other))
            total, *rest = (builder.fmul(x, y, flags=FUSE) for x, y in zip(*factors, strict=True))
            for part in rest:
                total = builder.fadd(total, part, flags=FUSE)
            return total

        def add_neighbours(left: Any, right: Any) -> Any:
            return builder.fadd(*(shuffle(builder, left, right, mask) for mask in _WITHIN_FOURS))

        a, b, c, d = map(in_one_register, arguments[1:])
        sums = add_neighbours(add_neighbours(a, b), add_neighbours(c, d))
        while (half := sums.type.count // 2) >= 4:
            halves = (shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
            sums = builder.fadd(*halves)
        lanes = [builder.extract_element(sums, cgutils.int32_t(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(types.float32, 4)(shared, a, b, c, d), code


@intrinsic
def any_set(_: Any, vector: Any) -> TypeAndCode:
    """Whether any lane is other than +0."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = Vector(vector.lanes, types.uint32).machine_type
        bits, *rest = _registers(builder, builder.bitcast(arguments[0], words))
        for part in rest:
            bits = builder.or_(bits, part)
        mask = builder.bitcast(
            builder.icmp_unsigned("!=", bits, bits.type(None)), ir.IntType(REGISTER)
        )
        return cgutils.is_not_null(builder, mask)

    return types.boolean(vector), code


def _registers(builder: Any, vector: Any) -> list[Any]:
    return [
        shuffle(builder, vector, vector, range(at, at + REGISTER))
        for at in range(0, vector.type.count, REGISTER)
    ]
