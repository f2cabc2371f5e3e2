"""The rate network behind the `random`, `trained` and `file` kinds."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from leeway.compute.devices import Backend, Engine
from leeway.compute.streams import Stream
from leeway.decision.engines import stretch_cpu, stretch_torch
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells

_KERNELS = {"torch": stretch_torch.advance, "numba": stretch_cpu.advance}
if torch.backends.cuda.is_built():
    from leeway.decision.engines import stretch_gpu

    _KERNELS["triton"] = stretch_gpu.advance


@dataclass(frozen=True)
class RateNetwork:
    circuit: Circuit
    engine: Engine
    readout_units: Tensor | None = None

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
        return cls(Circuit(coupling, inputs, dt), backend.engine, units)

    @property
    def units(self) -> int:
        return len(self.circuit.coupling)

    def rates(self, state: Tensor) -> Tensor:
        return (state if self.readout_units is None else state[:, self.readout_units]).tanh()

    def advance(
        self, cells: Cells, state: Tensor, evidence: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        _KERNELS[self.engine](self.circuit, cells, state, evidence, noise, tangent)


def random_coupling(seed: int, units: int) -> Tensor:
    return (Stream(seed, "coupling").normal(units, units) / math.sqrt(units)).fill_diagonal_(0)


def random_input_weights(seed: int, units: int) -> Tensor:
    return Stream(seed, "input weights").normal(1, units)
