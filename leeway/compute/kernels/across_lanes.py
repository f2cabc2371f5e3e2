"""Operations on numba's vectors that mix lanes: gathering, transposing, summing and testing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from leeway.compute.kernels.vectors import FUSE, REGISTER, TypeAndCode, Vector, item_at, shuffle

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


def _chosen(context: Any, builder: Any, kind: Any, rows: Any, first: Any) -> list[Any]:
    """rows[first : first + REGISTER], as indices."""
    places = (builder.add(first, first.type(k)) for k in range(REGISTER))
    numbers = (builder.load(item_at(context, builder, kind, rows, at)) for at in places)
    return [context.cast(builder, each, kind.dtype, types.intp) for each in numbers]


@intrinsic
def gathered(_: Any, array: Any, rows: Any, first: Any, column: Any) -> TypeAndCode:
    """array[rows[first : first + REGISTER], column]."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        line = _LINE(ir.Undefined)
        for lane, row in enumerate(_chosen(context, builder, rows, *arguments[1:3])):
            value = builder.load(item_at(context, builder, array, arguments[0], row, arguments[3]))
            line = builder.insert_element(line, value, cgutils.int32_t(lane))
        return line

    return Vector(REGISTER)(array, rows, types.intp, types.intp), code


@intrinsic
def transpose_square(
    _: Any, out: Any, corner: Any, array: Any, rows: Any, first: Any, column: Any
) -> TypeAndCode:
    """out[corner + (i, j)] = array[rows[first + j], column + i], for i and j below REGISTER."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def line(which: int, *index: Any) -> Any:
            at = item_at(context, builder, signature.args[which], arguments[which], *index)
            return builder.bitcast(at, _LINE.as_pointer())

        def unzipped(lines: Any, masks: list[list[int]]) -> list[Any]:
            for _ in range(len(lines).bit_length() - 1):
                pairs = list(zip(lines[::2], lines[1::2], strict=True))
                lines = [shuffle(builder, a, b, mask) for mask in masks for a, b in pairs]
            return lines

        top, left = cgutils.unpack_tuple(builder, arguments[1])
        chosen = _chosen(context, builder, rows, *arguments[3:5])
        lines = [builder.load(line(2, row, arguments[5]), align=4) for row in chosen]
        fours = [unzipped(lines[at : at + 4], _WITHIN_FOURS) for at in range(0, REGISTER, 4)]
        for offset, alike in enumerate(zip(*fours, strict=True)):
            for four, values in enumerate(unzipped(alike, _OF_FOURS)):
                row = builder.add(top, top.type(4 * four + offset))
                builder.store(values, line(0, row, left), align=4)

    index = types.intp
    return types.void(out, types.UniTuple(index, 2), array, rows, index, index), code


@intrinsic
def partial_dot(_: Any, a: Any, b: Any) -> TypeAndCode:
    """One register, whose lanes add up to the dot product."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = (_registers(builder, each) for each in arguments)
        terms = [builder.fmul(x, y, flags=FUSE) for x, y in zip(*factors, strict=True)]
        while len(terms) > 1:  # in pairs, so that few sums wait for each other
            pairs = zip(terms[::2], terms[1::2], strict=True)
            terms = [builder.fadd(*two, flags=FUSE) for two in pairs]
        return terms[0]

    return Vector(REGISTER)(a, b), code


@intrinsic
def total(_: Any, vector: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while half := sums.type.count // 2:
            halves = (shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float32(vector), code


@intrinsic
def totals(_: Any, square: Any) -> TypeAndCode:
    """The total of each register in a vector of REGISTER registers. They share their shuffles."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines = _registers(builder, arguments[0])
        while len(lines) > 1:
            masks = _WITHIN_FOURS if len(lines) > REGISTER // 4 else _OF_FOURS
            pairs = zip(lines[::2], lines[1::2], strict=True)
            lines = [builder.fadd(*(shuffle(builder, *two, m) for m in masks)) for two in pairs]
        return lines[0]

    return Vector(REGISTER)(square), code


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
