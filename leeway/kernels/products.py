"""Matrix products for numba kernels.

Unlike a library's, they cost nothing to call on a 5-by-5 layer, and an entry's rounding never
depends on how many other rows there are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from leeway.kernels.cpu import inline
from leeway.kernels.vectors import (
    LANES,
    SQUARE,
    dots,
    loader,
    repeat,
    store,
    transpose_square,
    zeros_like,
)

HALF = LANES // 2
load = loader(LANES)


@register_jitable
def aligned_zeros(layers: int, rows: int, columns: int) -> np.ndarray:
    """Scratch space that starts on a cache line."""
    size = layers * rows * columns
    buffer = np.zeros(size + 16, np.float32)
    skip = (64 - np.intp(buffer.ctypes.data) % 64) // 4
    return buffer[skip : skip + size].reshape(layers, rows, columns)


def _multiplier(lanes: int, adds: bool) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    """A function that sets out to left @ right, or adds that, in columns of `lanes`.

    Rows of out and right are contiguous. Columns past right's last whole vector are left out.
    """
    read = loader(lanes)

    @inline
    def start(out: np.ndarray, row: int, column: int) -> Any:
        return read(out, (row, column)) if adds else zeros_like(read(out, (row, column)))

    @inline
    def product(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
        rows, depth = left.shape
        for column in range(0, right.shape[1] - lanes + 1, lanes):
            for row in range(0, rows - 3, 4):
                a, b = start(out, row, column), start(out, row + 1, column)
                c, d = start(out, row + 2, column), start(out, row + 3, column)
                for k in range(depth):
                    line, at = read(right, (k, column)), np.uintp(row)
                    a += left[at, k] * line
                    b += left[at + np.uintp(1), k] * line
                    c += left[at + np.uintp(2), k] * line
                    d += left[at + np.uintp(3), k] * line
                store(out, (row, column), a)
                store(out, (row + 1, column), b)
                store(out, (row + 2, column), c)
                store(out, (row + 3, column), d)
            for row in range(rows - rows % 4, rows):
                a = start(out, row, column)
                for k in range(depth):
                    a += left[np.uintp(row), k] * read(right, (k, column))
                store(out, (row, column), a)

    return product


multiply, _add_product = _multiplier(LANES, adds=False), _multiplier(HALF, adds=True)


@inline
def add_row_products(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, turned: np.ndarray
) -> None:
    """out += left @ right.T, for rows of LANES. right has three spare rows, which are read.

    Most rows of a wide layer go through `turned`, scratch space of (LANES, HALF). The others are
    summed across lanes, which takes twice as long a product but needs no transposing.
    """
    wide = out.shape[1] - out.shape[1] % HALF
    for at in range(0, wide, HALF):
        for row in range(0, HALF, SQUARE):
            for lane in range(0, LANES, SQUARE):
                transpose_square(turned, (lane, row), right, (at + row, lane))
        _add_product(out[:, at:], left[: len(out)], turned)
    for at in range(wide, out.shape[1], 4):
        a, b, c, d = _four_rows(right, at)
        for row in range(len(out)):
            _add_some(out[row, at:], dots(load(left, (row, 0)), a, b, c, d))


@inline
def add_row_sums(out: np.ndarray, rows: np.ndarray) -> None:
    """out += rows.sum(1), for rows of LANES. rows has three spare rows, which are read."""
    for at in range(0, len(out), 4):
        _add_some(out[at:], dots(repeat(1), *_four_rows(rows, at)))


@inline
def squared_length(rows: np.ndarray, row: int) -> np.float32:
    line = load(rows, (row, 0))
    return dots(line, line, line, line, line)[0]


@inline
def _four_rows(rows: np.ndarray, at: int) -> tuple:
    return (
        load(rows, (at, 0)),
        load(rows, (at + 1, 0)),
        load(rows, (at + 2, 0)),
        load(rows, (at + 3, 0)),
    )


@inline
def _add_some(into: np.ndarray, four: tuple) -> None:
    for k in range(4):
        if k < len(into):
            into[k] += four[k]
