"""Matrix products for numba kernels.

Unlike a library's, they cost nothing to call on a 5-by-5 layer, they can leave out rows and terms
that are known to be 0, and an entry's rounding never depends on how many other rows there are.
Where a function takes `like`, that vector is as wide as the rows that it works on.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array

from leeway.compute.kernels.across_lanes import totals, transpose_square
from leeway.compute.kernels.cpu import inline
from leeway.compute.kernels.vectors import (
    FULL_WIDTH,
    FUSE,
    LANES,
    REGISTER,
    TypeAndCode,
    item_at,
    load_like,
    loader,
    only_first,
    repeated,
    store,
    zeros,
)

STRIP = 2 * REGISTER  # the columns that add_row_products takes at a time
_SUMS = 4 * LANES  # the floats that are summed at once, which fill half the registers
_load_square = loader(REGISTER**2)


def in_panels(right: torch.Tensor) -> torch.Tensor:
    """A product's right side as (panel, term, LANES), each panel in one piece."""
    padded = torch.nn.functional.pad(right, (0, -right.shape[1] % LANES))
    return padded.reshape(len(right), -1, LANES).transpose(0, 1).contiguous()


@register_jitable
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Scratch space that starts on a cache line."""
    buffer = np.zeros(rows * columns + 16, np.float32)
    skip = (64 - np.intp(buffer.ctypes.data) % 64) // 4
    return buffer[skip : skip + rows * columns].reshape(rows, columns)


@intrinsic
def matrix_at(_: Any, flat: Any, start: Any, rows: Any, columns: Any) -> TypeAndCode:
    """flat[start:][: rows * columns].reshape(rows, columns), without numba's call into C."""
    matrix = flat.copy(ndim=2)

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(flat)(context, builder, arguments[0])
        view, size = context.make_array(matrix)(context, builder), whole.itemsize
        data = builder.gep(whole.data, [arguments[1]])
        strides = [builder.mul(arguments[3], size), size]
        populate_array(view, data, list(arguments[2:]), strides, size, meminfo=None)
        return view._getvalue()

    return matrix(flat, types.intp, types.intp, types.intp), code


@intrinsic
def tile_of(_: Any, rows: Any, at: Any, like: Any) -> TypeAndCode:
    """As many of rows[at:] as have room for their sums. The last stands in for any past the end."""
    tile = types.UniTuple(types.intp, _SUMS // like.lanes)

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first = context.make_array(rows)(context, builder, arguments[0]), arguments[1]
        last, places = builder.sub(array.nitems, first.type(1)), [first]
        for k in range(1, len(tile)):
            place = builder.add(first, first.type(k))
            places.append(builder.select(builder.icmp_signed("<", place, last), place, last))
        items = (item_at(context, builder, rows, arguments[0], at) for at in places)
        numbers = [context.cast(builder, builder.load(at), rows.dtype, types.intp) for at in items]
        return context.make_tuple(builder, tile, numbers)

    return tile(rows, types.intp, like), code


@intrinsic
def products(_: Any, left: Any, rows: Any, right: Any, terms: Any, like: Any) -> TypeAndCode:
    """A vector of left[row, terms] @ right[terms] for each of a tuple of rows.

    `terms` is an array of them, or a count to take the first so many.
    """
    is_listed, result = isinstance(terms, types.Array), types.UniTuple(like, len(rows))

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def item(which: int, *index: Any) -> Any:
            return item_at(context, builder, signature.args[which], arguments[which], *index)

        count = arguments[3]
        if is_listed:
            count = context.make_array(terms)(context, builder, count).nitems
        sums = [cgutils.alloca_once_value(builder, like.machine_type(None)) for _ in rows]
        with cgutils.for_range(builder, count) as loop:
            term = loop.index
            if is_listed:
                term = context.cast(builder, builder.load(item(3, term)), terms.dtype, types.intp)
            start = builder.bitcast(item(2, term, term.type(0)), like.machine_type.as_pointer())
            line = builder.load(start, align=4)
            for row, total in zip(cgutils.unpack_tuple(builder, arguments[1]), sums, strict=True):
                factor = repeated(builder, builder.load(item(0, row, term)), like.lanes)
                product = builder.fmul(factor, line, flags=FUSE)
                builder.store(builder.fadd(builder.load(total), product, flags=FUSE), total)
            body = builder.block
        if is_listed:
            _keep_rolled(builder.module, body.terminator)
        return context.make_tuple(builder, result, [builder.load(total) for total in sums])

    return result(left, rows, right, terms, like), code


def _keep_rolled(module: Any, back_branch: Any) -> None:
    """Unrolling costs a loop of five terms more than it saves."""
    option = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, option  # LLVM knows a loop's options by this reference to itself
    back_branch.set_metadata("llvm.loop", loop)


@inline
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """out[:, :LANES] = left @ right. It is quickest for a multiple of six rows.

    Their sums fill three quarters of the registers, so that no multiply-add waits for another.
    """
    whole = len(left) // 6 * 6
    for row in range(0, whole, 6):
        _multiply_rows(out[row:], left[row:], (0, 1, 2, 3, 4, 5), right)
    for row in range(whole, len(left), 2):
        _multiply_rows(out, left, (row, min(row + 1, len(left) - 1)), right)


@inline
def _multiply_rows(out: np.ndarray, left: np.ndarray, rows: tuple, right: np.ndarray) -> None:
    sums = products(left, rows, right, len(right), zeros(FULL_WIDTH))
    for k in range(len(rows)):
        store(out, (rows[k], 0), sums[k])


@inline
def add_multiple(out: np.ndarray, factor: np.float32, values: np.ndarray) -> None:
    """out[: len(values)] += factor * values."""
    for at in range(len(values)):
        out[at] += factor * values[at]


@inline
def add_row_products(
    out: np.ndarray,
    left: np.ndarray,
    rows: np.ndarray,
    right: np.ndarray,
    numbers: np.ndarray,
    turned: np.ndarray,
) -> None:
    """out[rows] += left[rows] @ right.T, through `turned`, which is scratch space of (term, STRIP).

    `numbers` counts up from 0. It and `right` need STRIP spare rows, and `out` as many floats.
    """
    like = zeros((0, 0))
    for column in range(0, len(right), STRIP):
        for part in range(0, min(STRIP, len(right) - column), REGISTER):
            for term in range(0, len(turned), REGISTER):
                transpose_square(turned, (term, part), right, numbers, column + part, term)
        at = 0
        while at < len(rows):
            tile = tile_of(rows, at, like)
            sums = products(left, tile, turned, len(turned), like)
            for k in range(len(tile)):
                if at + k < len(rows):
                    _add_first(out, (tile[k], column), len(right) - column, sums[k])
            at += len(tile)


@inline
def add_totals(out: np.ndarray, start: int, partials: np.ndarray) -> None:
    """out[start:][: len(partials)] += partials.sum(1). Both need REGISTER spare rows."""
    for at in range(0, len(partials), REGISTER):
        _add_first(out, start + at, len(partials) - at, totals(_load_square(partials, (at, 0))))


@inline
def _add_first(out: np.ndarray, index: Any, count: int, vector: Any) -> None:
    store(out, index, load_like(out, index, vector) + only_first(count, vector))
