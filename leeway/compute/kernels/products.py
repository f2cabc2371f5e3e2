"""Matrix products for numba kernels.

Unlike a library's, they cost nothing to call on a 5-by-5 layer, they can leave out rows and terms
that are known to be 0, and an entry's rounding never depends on how many other rows there are.
Where a function takes `zero`, that vector is as wide as the rows that it works on.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from leeway.compute.kernels.across_lanes import dots, transpose_square
from leeway.compute.kernels.cpu import inline
from leeway.compute.kernels.vectors import (
    FULL_WIDTH,
    LANES,
    REGISTER,
    load_like,
    loader,
    store,
    zeros,
)

HALF = LANES // 2
_load_half = loader(HALF)
Four = tuple[Any, Any, Any, Any]


@register_jitable
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Scratch space that starts on a cache line."""
    buffer = np.zeros(rows * columns + 16, np.float32)
    skip = (64 - np.intp(buffer.ctypes.data) % 64) // 4
    return buffer[skip : skip + rows * columns].reshape(rows, columns)


@inline
def four_of(rows: np.ndarray, at: int) -> Four:
    """rows[at : at + 4], with the last standing in for any past the end."""
    last = len(rows) - 1
    return (
        rows[np.uintp(min(at, last))],
        rows[np.uintp(min(at + 1, last))],
        rows[np.uintp(min(at + 2, last))],
        rows[np.uintp(min(at + 3, last))],
    )


@inline
def four_products(left: np.ndarray, rows: Four, right: np.ndarray, terms: Any, zero: Any) -> Four:
    """Four rows of left[:, terms] @ right[terms]."""
    sums = zero, zero, zero, zero
    for term in terms:
        sums = _add_multiples(sums, left, rows, term, load_like(right, (np.uintp(term), 0), zero))
    return sums


@inline
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """out[:, :LANES] = left @ right. Rows are taken in fours, so there must be a multiple."""
    for row in range(0, len(left), 4):
        sums = four_products(left[row:], (0, 1, 2, 3), right, range(len(right)), zeros(FULL_WIDTH))
        for k in range(4):
            store(out, (row + k, 0), sums[k])


@inline
def add_row_products(
    out: np.ndarray,
    left: np.ndarray,
    rows: np.ndarray,
    right: np.ndarray,
    numbers: np.ndarray,
    turned: np.ndarray,
    zero: Any,
) -> None:
    """out[rows] += left[rows] @ right.T. `numbers` counts up from 0.

    Most rows of a wide right go through `turned`, scratch space of (term, HALF). The others are
    summed across lanes, which takes twice as long a product but needs no transposing.
    """
    wide = len(right) - len(right) % HALF if len(left) > 2 else 0
    for column in range(0, wide, HALF):
        for row in range(0, HALF, REGISTER):
            for lane in range(0, len(turned), REGISTER):
                transpose_square(turned[lane:, row:], right[:, lane:], numbers[column + row :])
        for at in range(0, len(rows), 8):
            _add_eight_products(
                out[:, column:], left, four_of(rows, at), four_of(rows, at + 4), turned
            )
    for column in range(wide, len(right), 4):
        others = _load_four(right, four_of(numbers[: len(right)], column), zero)
        for row in rows:
            sums, into = dots(load_like(left, (row, 0), zero), *others), out[row, column:]
            for k in range(4):
                if k < len(into):
                    into[k] += sums[k]


@inline
def add_row_sums(out: np.ndarray, array: np.ndarray, rows: np.ndarray, zero: Any) -> None:
    """out[rows] += array[rows].sum(1)."""
    for at in range(0, len(rows), 4):
        four = four_of(rows, at)
        sums = dots(zero + 1, *_load_four(array, four, zero))
        for k in range(4):
            if at + k < len(rows):
                out[four[k]] += sums[k]


@inline
def _add_eight_products(
    out: np.ndarray, left: np.ndarray, upper: Four, lower: Four, right: np.ndarray
) -> None:
    # Eight rows, since fewer sums of this width would wait for each other.
    line = _load_half(right, (0, 0))
    above, below = _load_four(out, upper, line), _load_four(out, lower, line)
    for term in range(len(right)):
        line = _load_half(right, (term, 0))
        above = _add_multiples(above, left, upper, term, line)
        below = _add_multiples(below, left, lower, term, line)
    for k in range(4):
        store(out, (upper[k], 0), above[k])
        store(out, (lower[k], 0), below[k])


@inline
def _add_multiples(sums: Four, left: np.ndarray, rows: Four, term: int, line: Any) -> Four:
    return (
        sums[0] + left[rows[0], np.uintp(term)] * line,
        sums[1] + left[rows[1], np.uintp(term)] * line,
        sums[2] + left[rows[2], np.uintp(term)] * line,
        sums[3] + left[rows[3], np.uintp(term)] * line,
    )


@inline
def _load_four(array: np.ndarray, rows: Four, like: Any) -> Four:
    return (
        load_like(array, (rows[0], 0), like),
        load_like(array, (rows[1], 0), like),
        load_like(array, (rows[2], 0), like),
        load_like(array, (rows[3], 0), like),
    )
