"""Guesses at the time and memory of a target's jobs. Times are seconds on one Zen 5 core."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from leeway.jobs.memory import Memory
from leeway.training.settings import Target

Cost = tuple[float, Memory]


@dataclass(frozen=True)
class Costs:
    target: Target

    def training(self, seeds: int) -> Cost:
        """Of so many seeds, or twins of seeds, at every dropout."""
        runs, (rows, inputs, outputs) = seeds * len(self.target.dropout), self._shape
        rounds = min(self.target.max_rounds, 6 * self.target.patience)
        seconds = runs * rounds * max(1, rows) * (8e-9 + 2.2e-11 * self._weights)
        data, states = 4 * rows * (inputs + outputs), runs * 4 * (rows + 9 * self._weights)
        stored = self._stored_bytes(seeds)
        return seconds, Memory(data + stored, states + stored, "`seeds_per_job` or `hidden`")

    def comparing(self, pairs: float, seeds: int, settings: str = "`seeds` or `hidden`") -> Cost:
        """Of so many pairs among so many seeds."""
        a_pair = len(self.target.metrics) * (3e-4 + 8e-7 * self._weights)
        seconds = pairs * len(self.target.dropout) * a_pair
        return seconds, Memory(1.5 * self._stored_bytes(seeds), settings=settings)

    def _stored_bytes(self, seeds: int) -> int:
        checkpoints = 11 + self.target.max_rounds.bit_length()
        return 4 * seeds * len(self.target.dropout) * checkpoints * self._weights

    @cached_property
    def _shape(self) -> tuple[int, int, int]:
        return self.target.of_kind.rough_shape()

    @cached_property
    def _weights(self) -> int:
        _, inputs, outputs = self._shape
        return sum(a * b for a, b in pairwise([inputs, *self.target.hidden, outputs]))
