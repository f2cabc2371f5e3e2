"""What a round of training is given: the problem, which is fixed, and the runs, which change."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from leeway.compute.streams import stream_keys
from leeway.store.packing import savable
from leeway.training.engines.schedules import rate_factors
from leeway.training.models.perceptron import Perceptron
from leeway.training.settings import Regimen

EPSILON = 1e-8
Shape = TypeVar("Shape")


def share_of(rounds: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """The nearest round to a share of a run; halves go up."""
    return np.floor(share * rounds + 0.5 + 1e-9).astype(int)


@dataclass(frozen=True)
class Task(Generic[Shape]):
    """What every way of training shares. Rows are flat float32, with one-hot classes."""

    network: Shape
    regimen: Regimen
    inputs: Tensor
    targets: Tensor
    he_weights: bool = True
    own_rows: Tensor | None = None  # (run, row): those of each run, where they do not share all
    rounds_unwatched: ClassVar[int] = 64  # that may pass before the losses are looked at

    def __post_init__(self) -> None:
        # The fused kernels read a row as one piece of memory.
        for name in "inputs", "targets":
            object.__setattr__(self, name, getattr(self, name).contiguous())

    def teaching(self, inputs: Tensor, targets: Tensor, own: Tensor) -> Self:
        """With further rows. Each of `first_runs` learns only its (run, row) `own` among them."""
        device, usual = self.inputs.device, self.table_rows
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
        starts = self.starts(seeds, _purpose("init", redrawn)).repeat(len(rates), 1)
        runs = Runs.of(starts, self.slots)
        return replace(
            runs,
            dropout=runs.state.new_tensor(rates).repeat_interleave(len(seeds)),
            order_keys=self.keys(seeds, "order", redrawn),
            mask_keys=self.keys(seeds, "masks", redrawn),
            rows=runs.rows if self.own_rows is None else self.own_rows,
        )

    def keys(self, seeds: list[int], name: str, redrawn: Collection[str] = ()) -> Tensor:
        """(run, 2) keys of one stream, for `first_runs`."""
        each_run = seeds * len(self.regimen.dropout)
        return stream_keys(each_run, _purpose(name, redrawn), self.inputs.device)

    def starts(self, seeds: list[int], purpose: str) -> Tensor:
        assert isinstance(self.network, Perceptron)
        keys = stream_keys(seeds, purpose, self.inputs.device)
        return self.network.random_weights(keys, self.he_weights)

    def nudges(self, seeds: list[int]) -> Tensor:
        """(run, weight) standard normal changes for `first_runs`.

        Not to the biases: they start at exactly 0, on ReLU's kink, where any nudge is a large one.
        """
        assert isinstance(self.network, Perceptron)
        return self.network.random_weights(self.keys(seeds, "nudge"))

    @property
    def slots(self) -> int:
        """Vectors in a run's state."""
        return 3

    @property
    def table_rows(self) -> int:
        return len(self.inputs)

    @property
    def row_count(self) -> int:
        """Rows in a round."""
        return self.table_rows if self.own_rows is None else self.own_rows.shape[1]

    @property
    def batch_size(self) -> int:
        return min(self.regimen.batch_size, self.row_count)

    @property
    def steps(self) -> int:
        """Batches in a round."""
        return -(-self.row_count // self.batch_size)


def _purpose(name: str, redrawn: Collection[str]) -> str:
    return f"twin {name}" if name in redrawn else name


@dataclass(frozen=True)
class Problem(Task[Perceptron]):
    """A perceptron under Adam, which the fused kernels train."""

    learns: bool = True  # otherwise a round changes nothing, and gives the mean loss of all rows
    schedule_of: "Problem | None" = None  # one whose kernel this is to share

    def measuring(self, inputs: Tensor, targets: Tensor) -> Self:
        """Only the loss, on other rows but in the batches of training, which the kernel fits."""
        regimen = self.regimen.model_copy(update={"batch_size": self.batch_size})
        return type(self)(self.network, regimen, inputs, targets, learns=False, schedule_of=self)

    @cached_property
    def wiring(self) -> Tensor:
        return self.network.wiring().to(self.inputs.device)

    @cached_property
    def schedule(self) -> Tensor:
        """(step, 2): Adam's rate over its first bias correction, and 1 / sqrt of its second.

        The table ends where both have settled; later steps use its last row.
        """
        first, second = self.regimen.betas
        steps = self.regimen.most_rounds * (self.schedule_of or self).steps
        factors = rate_factors(self.regimen.schedule, steps)
        step = np.arange(max(len(factors), math.ceil(20 / (1 - max(first, second)))))
        rates = self.regimen.learning_rate * factors.take(step, mode="clip")
        columns = [rates / (1 - first ** (step + 1)), (1 - second ** (step + 1)) ** -0.5]
        return torch.tensor(np.stack(columns, 1), dtype=torch.float32, device=self.inputs.device)


@savable
@dataclass(frozen=True)
class Runs:
    """Training runs, one a row. This is all that a run's future depends on."""

    state: Tensor  # (run, slot, weight): weights, then Adam's mean and mean square, or the like
    rounds: Tensor  # (run,) rounds done
    dropout: Tensor  # (run,)
    order_keys: Tensor  # (run, 2) stream of shuffles, one draw a round
    mask_keys: Tensor  # (run, 2) stream of dropout masks, one (unit, row) draw a step
    rows: Tensor  # (run, row) those that it learns, or (run, 0) for all

    @classmethod
    def of(cls, weights: Tensor, slots: int = 3) -> Self:
        """New runs with these weights, no dropout and no streams."""
        state = torch.nn.functional.pad(weights[:, None], (0, 0, 0, slots - 1))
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

    def split(self, size: int) -> list[Self]:
        """Views of so many runs at a time."""
        parts = (getattr(self, field.name).split(size) for field in fields(self))
        return [type(self)(*part) for part in zip(*parts, strict=True)]

    def select(self, rows: Tensor | np.ndarray) -> Self:
        """A copy of some runs."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
