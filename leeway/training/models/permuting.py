"""Reordering the hidden units of a user's module, and finding which orders keep its function."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np
import torch
from torch import Tensor, nn

from leeway.training.models.modules import UserNetwork, copied, linears, scrambled

_MOST_TRIED_TOGETHER = 3


@torch.no_grad()
def with_order(module: nn.Sequential, order: Sequence[np.ndarray]) -> nn.Sequential:
    """A copy of the module with each hidden layer's units in the given order."""
    module, moved = copied(module), set()
    sides = [None, *order], [*order, None]
    for linear, inputs, outputs in zip(linears(module), *sides, strict=True):
        for tensor, by_input, by_output in _tensors(linear):
            if id(tensor) in moved:
                continue
            moved.add(id(tensor))
            if by_output and outputs is not None:
                tensor.copy_(tensor[outputs])
            if by_input and inputs is not None:
                tensor.copy_(tensor[..., inputs])
    return module


def free_groups(network: UserNetwork) -> list[tuple[int, ...]]:
    """The smallest sets of hidden layers that can all take one new order and keep the function.

    A skip connection or a shared layer ties layers together. One that is tied to the inputs or the
    outputs is in no set.
    """
    hidden = network.shape.hidden

    def is_free(group: tuple[int, ...]) -> bool:
        order = [scrambled(n) if at in group else np.arange(n) for at, n in enumerate(hidden)]
        return network.computes_as(with_order(network.module, order))

    groups = []
    for width in sorted(set(hidden)):
        left = {at for at, each in enumerate(hidden) if each == width}
        for size in range(1, _MOST_TRIED_TOGETHER + 1):
            for group in combinations(sorted(left), size):
                if left.issuperset(group) and is_free(group):
                    groups.append(group)
                    left -= set(group)
        # Past that, one long chain of ties, which may start after some layers that cannot move.
        rest = tuple(sorted(left))
        chains = (rest[start:] for start in range(len(rest) - _MOST_TRIED_TOGETHER))
        if longest := next(filter(is_free, chains), None):
            groups.append(longest)
    return sorted(groups)


def _tensors(linear: nn.Linear) -> Iterator[tuple[Tensor, bool, bool]]:
    """Each tensor of a layer, masks and norms too, and whether it runs over inputs or outputs."""
    attributes = ((name, value) for name, value in vars(linear).items() if torch.is_tensor(value))
    for name, tensor in chain(linear.named_parameters(), linear.named_buffers(), attributes):
        if tensor.ndim == 2:
            yield tensor, tensor.shape[1] == linear.in_features, len(tensor) == linear.out_features
        elif tensor.ndim == 1:
            by_input = name.endswith("_v")  # the spectral norm's right singular vector
            yield tensor, by_input, not by_input and len(tensor) == linear.out_features
