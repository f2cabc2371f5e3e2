"""The rate network behind the `random`, `trained` and `file` kinds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.compute.streams import Stream
from leeway.decision.engines import stretch, sums
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells, Linear


@dataclass(frozen=True)
class RateNetwork:
    circuit: Circuit
    backend: Backend
    readout_units: Tensor | None = None
    own_readout: Linear | None = None
    start: None = None

    @classmethod
    def on(
        cls,
        backend: Backend,
        coupling: Tensor,
        inputs: Tensor,
        dt: float,
        readout: list[int] | None = None,
    ) -> Self:
        coupling, inputs = (each.to(backend.device, torch.float32) for each in (coupling, inputs))
        units = None if readout is None else torch.tensor(readout, device=backend.device)
        return cls(Circuit(coupling, inputs, dt), backend, units)

    @property
    def units(self) -> int:
        return self.circuit.coupling.shape[-1]

    @property
    def engine(self) -> Engine:
        return self.backend.engine

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        device, channels = self.backend.device, len(self.circuit.input_weights)
        yield from stretch.rate_rehearsals(self.units, trials, self.circuit.dt, device, channels)
        yield from sums.rehearsals(self.rates, self.units, trials, device)

    def rates(self, state: Tensor) -> Tensor:
        read = state if self.readout_units is None else state[..., self.readout_units]
        return stretch.TANH.on(self.engine)(read)

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        stretch.RATE.on(self.engine)(self.circuit, cells, state, inputs, noise, tangent)


def random_coupling(seed: int, units: int) -> Tensor:
    return (Stream(seed, "coupling").normal(units, units) / math.sqrt(units)).fill_diagonal_(0)


def random_input_weights(seed: int, units: int, channels: int = 1) -> Tensor:
    return Stream(seed, "input weights").normal(channels, units)
