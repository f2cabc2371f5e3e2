"""What a round of training is given: the problem, which is fixed, and the runs, which change."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from leeway.training.model import Perceptron
from leeway.training.settings import Protocol

EPSILON = 1e-8


@dataclass(frozen=True)
class Problem:
    network: Perceptron
    protocol: Protocol
    inputs: Tensor
    targets: Tensor

    @property
    def batch_size(self) -> int:
        return min(self.protocol.batch_size, len(self.inputs))

    @property
    def steps(self) -> int:
        """Batches in a round."""
        return -(-len(self.inputs) // self.batch_size)

    @cached_property
    def wiring(self) -> Tensor:
        return self.network.wiring().to(self.inputs.device)

    @cached_property
    def schedule(self) -> Tensor:
        """(step, 2): Adam's rate over its first bias correction, and 1 / sqrt of its second.

        The table ends where both have settled; later steps use its last row.
        """
        first, second = self.protocol.betas
        settled = math.ceil(20 / (1 - max(first, second)))
        step = torch.arange(1, settled + 1, dtype=torch.float64)
        columns = [self.protocol.learning_rate / (1 - first**step), (1 - second**step).rsqrt()]
        return torch.stack(columns, 1).to(self.inputs.device, torch.float32)


@dataclass(frozen=True)
class Runs:
    """Training runs, one a row. This is all that a run's future depends on."""

    state: Tensor  # (run, 3, weight): weights, and Adam's running mean and mean square
    rounds: Tensor  # (run,) rounds done
    dropout: Tensor  # (run,)
    order_keys: Tensor  # (run, 2) stream of shuffles, one draw a round
    mask_keys: Tensor  # (run, 2) stream of dropout masks, one (unit, row) draw a step

    @classmethod
    def start(cls, weights: Tensor, dropout: Tensor, order_keys: Tensor, mask_keys: Tensor) -> Self:
        zeros = torch.zeros_like(weights)
        rounds = order_keys.new_zeros(len(weights))
        return cls(torch.stack([weights, zeros, zeros], 1), rounds, dropout, order_keys, mask_keys)

    @property
    def weights(self) -> Tensor:
        return self.state[:, 0]

    def __len__(self) -> int:
        return len(self.state)

    def select(self, rows: Tensor | np.ndarray) -> Self:
        """A copy of some runs."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
