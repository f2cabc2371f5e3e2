"""Sums over each trial's units in plain torch: the definitions that the kernels must match.

A library's rounding follows the size and alignment of what it is given. So these go cell by cell,
on fresh copies, and a cell's sums ignore its place in the tile.
"""

from collections.abc import Callable

import torch
from torch import Tensor


def read_out(
    rates: Callable[[Tensor], Tensor], state: Tensor, weights: Tensor, offsets: Tensor
) -> Tensor:
    """(cell, trial): the offsets, plus the state's rates times (cell, unit) weights."""
    cells = zip(state, weights, offsets, strict=True)
    return torch.stack([torch.addmv(offset, rates(x), own.clone()) for x, own, offset in cells])


def lengths(vectors: Tensor) -> Tensor:
    """(cell, trial) lengths of (cell, trial, unit) vectors."""
    return torch.stack([torch.linalg.vector_norm(own.clone(), dim=-1) for own in vectors])
