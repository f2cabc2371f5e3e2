"""Guesses at the time and memory of a target's jobs. Times are seconds on one Zen 5 core."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from leeway.jobs.memory import Memory
from leeway.training.settings import LARGE_MODEL, Target

Cost = tuple[float, Memory]
_COSTLY_ROW = 2**22  # operations
_OPERATIONS_A_SECOND = 4e10  # that torch's own kernels reach


@dataclass(frozen=True)
class Size:
    """What sets a target's cost. For the user's model, its tryout finds these."""

    rows: int
    data_bytes: int
    weights: int
    operations: int  # of a forward pass, for one row
    tensors: int
    dropout: list[float]
    by_batch: bool = False

    @classmethod
    def of_perceptron(cls, target: Target) -> Self:
        rows, inputs, outputs = target.of_kind.rough_shape()
        weights = sum(a * b for a, b in pairwise([inputs, *target.hidden, outputs]))
        tensors = 2 * (len(target.hidden) + 1)
        return cls(
            rows, 4 * rows * (inputs + outputs), weights, 2 * weights, tensors, target.dropout
        )


@dataclass(frozen=True)
class Costs:
    target: Target
    size: Size

    @property
    def is_large(self) -> bool:
        """Whether a job should have one run, or one pair."""
        is_costly = self.size.weights > LARGE_MODEL or self.size.operations > _COSTLY_ROW
        return self.target.model is not None and is_costly

    def training(self, seeds: int) -> Cost:
        """Of so many seeds, or twins of seeds, at every dropout."""
        target, size = self.target, self.size
        runs = seeds * len(size.dropout)
        rounds = target.rounds or min(target.max_rounds, 6 * target.patience)
        a_row = 8e-9 + 2.2e-11 * size.weights
        if not target.is_fused:
            a_step = 1e-4 + 2.5e-5 * size.tensors + 2e-9 * size.weights
            a_row = a_step / target.batch_size + 3 * size.operations / _OPERATIONS_A_SECOND
            a_row += 5e-5 * size.by_batch
        states, stored = runs * 4 * (size.rows + 9 * size.weights), self._stored_bytes(seeds)
        memory = Memory(size.data_bytes + stored, states + stored, self._lower("seeds_per_job"))
        return runs * rounds * max(1, size.rows) * a_row, memory

    def comparing(self, pairs: float, seeds: int, setting: str = "seeds") -> Cost:
        """Of so many pairs among so many seeds."""
        a_pair = len(self.target.metrics) * (3e-4 + 7e-7 * self.size.weights)
        if self.target.model:  # all ten take some forty points on paths, and thirty matchings
            a_pair = 0.2 + 0.03 * self.size.tensors + 5e-6 * self.size.weights
            a_pair += 8e4 * self.size.operations / _OPERATIONS_A_SECOND
            a_pair *= len(self.target.metrics) / 10
        seconds = pairs * len(self.size.dropout) * a_pair
        return seconds, Memory(1.5 * self._held_bytes(seeds), settings=self._lower(setting))

    def _held_bytes(self, seeds: int) -> int:
        """The checkpoints of a large model stay on disk, and one of each run is read at a time."""
        if self.target.model and self.size.weights > LARGE_MODEL:
            return self.size.data_bytes + 4 * seeds * len(self.size.dropout) * self.size.weights
        return self._stored_bytes(seeds)

    def _stored_bytes(self, seeds: int) -> int:
        checkpoints = 11 + self.target.most_rounds.bit_length()
        return 4 * seeds * len(self.size.dropout) * checkpoints * self.size.weights

    def _lower(self, setting: str) -> str:
        size = "the model's size" if self.target.model else "`hidden`"
        return f"`{setting}` or {size}"
