"""Sums over each trial's units in Triton: all cells in one launch, every row in the same order."""

from collections.abc import Callable

import triton
import triton.language as tl
from torch import Tensor

_ROWS = 16


def read_out(
    rates: Callable[[Tensor], Tensor], state: Tensor, weights: Tensor, offsets: Tensor
) -> Tensor:
    return _sums(rates(state).contiguous(), weights).add_(offsets)


def lengths(vectors: Tensor) -> Tensor:
    return _sums(vectors, None).sqrt_()


def _sums(rows: Tensor, weights: Tensor | None) -> Tensor:
    cells, trials, units = rows.shape
    sums, span = rows.new_empty(cells, trials), min(128, triton.next_power_of_2(units))
    _row_sums[triton.cdiv(trials, _ROWS), cells](sums, rows, weights, trials, units, _ROWS, span)
    return sums


@triton.jit(do_not_specialize=["trials"])
def _row_sums(
    sums: tl.tensor,
    rows: tl.tensor,
    weights: tl.tensor,
    trials: tl.tensor,
    UNITS: tl.constexpr,
    ROWS: tl.constexpr,
    SPAN: tl.constexpr,
) -> None:
    """Each row times its cell's weights or, without weights, times itself."""
    cell, trial = tl.program_id(1).to(tl.int64), tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    row, total = cell * trials + trial, tl.zeros((ROWS, SPAN), tl.float32)
    for first in range(0, UNITS, SPAN):
        unit = first + tl.arange(0, SPAN)[None, :]
        real = (trial[:, None] < trials) & (unit < UNITS)
        values = tl.load(rows + row[:, None] * UNITS + unit, real, 0.0)
        if weights is None:
            total += values * values
        else:
            total += values * tl.load(weights + cell * UNITS + unit, unit < UNITS, 0.0)
    tl.store(sums + row, tl.sum(total, 1), trial < trials)
