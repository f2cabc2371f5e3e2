"""Reads and writes for code that is written once and run by torch, numba and Triton.

Such code speaks of one element of flat arrays. torch hands it every index at once, numba one at a
time in a loop, and Triton a block at a time. These are the torch forms; `elementwise_cpu` and
`elementwise_gpu` have the others.
"""

from typing import Any

import torch


def get(array: Any, index: Any) -> Any:
    return array[index]


def put(array: Any, index: Any, value: Any, when: Any) -> None:
    """No two elements may write to the same index."""
    index, value = _chosen(array, index, value, when)
    array[index] = value


def add(array: Any, index: Any, value: Any, when: Any) -> None:
    array.index_add_(0, *_chosen(array, index, value, when))


def raise_to(array: Any, index: Any, value: Any, when: Any) -> None:
    array.scatter_reduce_(0, *_chosen(array, index, value, when), "amax")


def where(condition: Any, yes: Any, no: Any) -> Any:
    return torch.where(torch.as_tensor(condition), yes, no)


def float32(value: Any) -> Any:
    return torch.as_tensor(value, dtype=torch.float32)


def _chosen(array: Any, index: Any, value: Any, when: Any) -> tuple[Any, Any]:
    value = torch.as_tensor(value, device=array.device).to(array.dtype)
    index, value, when = torch.broadcast_tensors(index, value, when)
    return index[when], value[when]
