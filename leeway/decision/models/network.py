"""All that the decision experiments ask of a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal


@dataclass(frozen=True)
class Cells:
    """Points of the gain-by-noise grid, as two (cell,) tensors."""

    gains: Tensor
    noises: Tensor

    def __len__(self) -> int:
        return len(self.gains)

    def split(self, size: int) -> list["Cells"]:
        parts = zip(self.gains.split(size), self.noises.split(size), strict=True)
        return [Cells(*part) for part in parts]


class Network(Protocol):
    """One seed's network."""

    @property
    def units(self) -> int: ...

    @property
    def engine(self) -> Engine: ...

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        """One for each variant of a kernel that it needs, on so many trials."""

    def rates(self, state: Tensor) -> Tensor:
        """What a readout sees of a (..., trial, unit) state, as a new tensor. It may omit units."""

    def advance(
        self, cells: Cells, state: Tensor, evidence: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        """Move a (cell, trial, unit) state through a stretch of steps, in place.

        Every cell gets the same (step, trial) evidence and standard normal (step, trial, unit)
        noise. A tangent, shaped as the state, follows the linearised dynamics.
        """
