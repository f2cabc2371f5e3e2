"""A module's inputs: a tensor, or a tuple or dict of tensors, each with its rows first."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from leeway.training.models.perceptron import sample_rows

Inputs = Tensor | tuple[Tensor, ...] | dict[str, Tensor]


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def count_rows(inputs: Inputs) -> int:
    return len(tensors_in(inputs)[0])


def take_rows(inputs: Inputs, rows: slice | np.ndarray) -> Inputs:
    return tree_map_only(Tensor, lambda tensor: tensor[rows], inputs)


def some_rows(inputs: Inputs, most: int) -> Inputs:
    return take_rows(inputs, sample_rows(count_rows(inputs), most))


def rows_at_once(inputs: Inputs) -> int:
    """A batch whose activity stays small. A token stands for far more numbers than a pixel."""
    numbers = sum(
        math.prod(each.shape[1:]) * (128 if each.dtype in (torch.int32, torch.int64) else 1)
        for each in tensors_in(inputs)
    )
    return min(max(2**17 // max(numbers, 1), 16), 1024)


def batches(inputs: Inputs) -> Iterator[tuple[slice, Inputs]]:
    size = rows_at_once(inputs)
    for start in range(0, count_rows(inputs), size):
        rows = slice(start, start + size)
        yield rows, take_rows(inputs, rows)
