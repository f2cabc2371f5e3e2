"""All that the decision experiments ask of a network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.errors import LeewayError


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


@dataclass(frozen=True)
class Linear:
    """A readout that weighs the rates."""

    weights: Tensor  # (readable unit,)
    offset: Tensor | float = 0


class Network(Protocol):
    """One seed's network."""

    @property
    def units(self) -> int: ...

    @property
    def engine(self) -> Engine: ...

    @property
    def start(self) -> Tensor | None:
        """The (unit,) state that every trial starts from. Without one, random states settle."""

    @property
    def own_readout(self) -> Linear | Callable[[Tensor], Tensor] | None:
        """Its own output, if it has one, for a (trial, unit) state. Above 0 it chooses +."""

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        """One for each variant of a kernel that it needs, on so many trials."""

    def rates(self, state: Tensor) -> Tensor:
        """What a readout sees of a (..., trial, unit) state, as a new tensor. It may omit units."""

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        """Move a (cell, trial, unit) state through a stretch of steps, in place.

        Every cell gets the same (step, trial, channel) inputs, and standard normal (step, trial,
        unit) noise. A tangent, shaped as the state, follows the linearised dynamics.
        """


def own_readout(network: Network) -> Linear | Callable[[Tensor], Tensor]:
    if network.own_readout is None:
        raise LeewayError(
            "readout is own, but the module has no method `choice(state)`. Define one, or set"
            " readout to auto or fitted."
        )
    return network.own_readout
