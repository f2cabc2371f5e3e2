"""Batched linear algebra whose rounding ignores what shares the batch."""

from collections.abc import Callable

import torch
from torch import Tensor

_MOST, _FLOATS = 16, 2**24


def in_equal_groups(
    function: Callable[[Tensor], tuple[Tensor, ...]], items: Tensor
) -> list[Tensor]:
    """The function's results for a batch of matrices, which it takes a group at a time.

    A GPU's libraries choose their method by the size and alignment of a batch. So each group is a
    fresh copy, padded to a size that depends on the matrices' shape alone.
    """
    size = min(_MOST, max(1, _FLOATS // max(items.shape[1:]) ** 2))
    padded = torch.arange(len(items) + -len(items) % size, device=items.device) % len(items)
    results = [function(items[group]) for group in padded.split(size)]
    return [torch.cat(parts)[: len(items)] for parts in zip(*results, strict=True)]
