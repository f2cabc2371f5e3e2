"""Matrix products for numba kernels.

Unlike a library's, they cost nothing to call on a 5-by-5 layer, and an entry's rounding never
depends on how many other rows there are.
"""

import numpy as np
from numba.extending import register_jitable

from leeway.kernels.cpu import inline
from leeway.kernels.vectors import LANES, dots, loader, repeat, store

load = loader(LANES)


@register_jitable
def aligned_zeros(layers: int, rows: int, columns: int) -> np.ndarray:
    """Scratch space that starts on a cache line."""
    size = layers * rows * columns
    buffer = np.zeros(size + 16, np.float32)
    skip = (64 - np.intp(buffer.ctypes.data) % 64) // 4
    return buffer[skip : skip + size].reshape(layers, rows, columns)


@inline
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """out = left @ right. Rows of out and right are contiguous, and whole vectors long."""
    rows, depth = left.shape
    zero = repeat(0)
    for column in range(0, right.shape[1], LANES):
        for row in range(0, rows - 3, 4):
            a = b = c = d = zero
            for k in range(depth):
                line, at = load(right, (k, column)), np.uintp(row)
                a += left[at, k] * line
                b += left[at + np.uintp(1), k] * line
                c += left[at + np.uintp(2), k] * line
                d += left[at + np.uintp(3), k] * line
            store(out, (row, column), a)
            store(out, (row + 1, column), b)
            store(out, (row + 2, column), c)
            store(out, (row + 3, column), d)
        for row in range(rows - rows % 4, rows):
            a = zero
            for k in range(depth):
                a += left[np.uintp(row), k] * load(right, (k, column))
            store(out, (row, column), a)


@inline
def add_row_products(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """out += left @ right.T, for rows of LANES. right has three spare rows, which are read."""
    for at in range(0, out.shape[1], 4):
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
