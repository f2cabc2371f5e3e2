"""What a round of training is given: the problem, which is fixed, and the runs, which change."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.streams import stream_keys
from leeway.store.packing import savable
from leeway.training.models.perceptron import Perceptron
from leeway.training.settings import Architecture, Regimen

EPSILON = 1e-8


def share_of(rounds: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """The nearest round to a share of a run; halves go up."""
    return np.floor(share * rounds + 0.5 + 1e-9).astype(int)


def tensor_of(rows: xr.DataArray, device: torch.device) -> Tensor:
    return torch.tensor(rows.values, device=device)


@dataclass(frozen=True)
class Problem:
    network: Perceptron
    regimen: Regimen
    inputs: Tensor
    targets: Tensor
    he_weights: bool = True
    learns: bool = True  # otherwise a round changes nothing, and gives the mean loss of all rows
    own_rows: Tensor | None = None  # (run, row): those of each run, where they do not share all

    def __post_init__(self) -> None:
        # The fused kernels read a row as one piece of memory.
        for name in "inputs", "targets":
            object.__setattr__(self, name, getattr(self, name).contiguous())

    @classmethod
    def of(
        cls, data: xr.Dataset, architecture: Architecture, regimen: Regimen, device: torch.device
    ) -> Self:
        widths = (data.sizes["input"], *architecture.hidden, data.sizes["output"])
        classifies = data.attrs["form"] == "classes"
        network = Perceptron(widths, architecture.activation, architecture.mesh, classifies)
        x, y = tensor_of(data["inputs"], device), tensor_of(data["outputs"], device)
        return cls(network, regimen, x, y, architecture.initial_weights == "he")

    def measuring(self, inputs: Tensor, targets: Tensor) -> Self:
        """Only the loss, on other rows but in the batches of training, which the kernel fits."""
        regimen = self.regimen.model_copy(update={"batch_size": self.batch_size})
        return replace(self, regimen=regimen, inputs=inputs, targets=targets, learns=False)

    def teaching(self, inputs: Tensor, targets: Tensor, own: Tensor) -> Self:
        """With further rows. Each of `first_runs` learns only its (run, row) `own` among them."""
        device, usual = self.inputs.device, len(self.inputs)
        rows = torch.cat([torch.arange(usual).expand(len(own), -1), usual + own], 1)
        return replace(
            self,
            inputs=torch.cat([self.inputs, inputs.to(device)]),
            targets=torch.cat([self.targets, targets.to(device)]),
            own_rows=rows.to(device, torch.int32),
        )

    def first_runs(self, seeds: list[int], redrawn: Collection[str] = ()) -> "Runs":
        """Every seed at every dropout. A twin has its `init`, `order` or `masks` redrawn."""
        rates = self.regimen.dropout
        init, order, masks = (
            stream_keys(
                seeds * len(rates), f"twin {name}" if name in redrawn else name, self.inputs.device
            )
            for name in ("init", "order", "masks")
        )
        runs = Runs.of(self.network.random_weights(init, self.he_weights))
        dropout = runs.state.new_tensor(rates).repeat_interleave(len(seeds))
        rows = runs.rows if self.own_rows is None else self.own_rows
        return replace(runs, dropout=dropout, order_keys=order, mask_keys=masks, rows=rows)

    def nudges(self, seeds: list[int]) -> Tensor:
        """(run, weight) standard normal changes for `first_runs`.

        Not to the biases: they start at exactly 0, on ReLU's kink, where any nudge is a large one.
        """
        keys = stream_keys(seeds * len(self.regimen.dropout), "nudge", self.inputs.device)
        return self.network.random_weights(keys)

    @property
    def row_count(self) -> int:
        """Rows in a round."""
        return len(self.inputs) if self.own_rows is None else self.own_rows.shape[1]

    @property
    def batch_size(self) -> int:
        return min(self.regimen.batch_size, self.row_count)

    @property
    def steps(self) -> int:
        """Batches in a round."""
        return -(-self.row_count // self.batch_size)

    @cached_property
    def wiring(self) -> Tensor:
        return self.network.wiring().to(self.inputs.device)

    @cached_property
    def schedule(self) -> Tensor:
        """(step, 2): Adam's rate over its first bias correction, and 1 / sqrt of its second.

        The table ends where both have settled; later steps use its last row.
        """
        first, second = self.regimen.betas
        settled = math.ceil(20 / (1 - max(first, second)))
        step = torch.arange(1, settled + 1, dtype=torch.float64)
        columns = [self.regimen.learning_rate / (1 - first**step), (1 - second**step).rsqrt()]
        return torch.stack(columns, 1).to(self.inputs.device, torch.float32)


@savable
@dataclass(frozen=True)
class Runs:
    """Training runs, one a row. This is all that a run's future depends on."""

    state: Tensor  # (run, 3, weight): weights, and Adam's running mean and mean square
    rounds: Tensor  # (run,) rounds done
    dropout: Tensor  # (run,)
    order_keys: Tensor  # (run, 2) stream of shuffles, one draw a round
    mask_keys: Tensor  # (run, 2) stream of dropout masks, one (unit, row) draw a step
    rows: Tensor  # (run, row) those that it learns, or (run, 0) for all

    @classmethod
    def of(cls, weights: Tensor) -> Self:
        """New runs with these weights, no dropout and no streams."""
        state = torch.nn.functional.pad(weights[:, None], (0, 0, 0, 2))
        rounds = weights.new_zeros(len(weights), dtype=torch.int64)
        keys = rounds.new_zeros(len(weights), 2)
        rows = rounds.new_zeros(len(weights), 0, dtype=torch.int32)
        return cls(state, rounds, weights.new_zeros(len(weights)), keys, keys, rows)

    @classmethod
    def stack(cls, parts: list[Self]) -> Self:
        return cls(*(torch.cat([getattr(p, field.name) for p in parts]) for field in fields(cls)))

    @property
    def weights(self) -> Tensor:
        return self.state[:, 0]

    def __len__(self) -> int:
        return len(self.state)

    def select(self, rows: Tensor | np.ndarray) -> Self:
        """A copy of some runs."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
