"""Small systems whose answers are known, as controls for the verdicts on a network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leeway.compute.dispatch import Engine
from leeway.compute.kernels.cpu import kernel
from leeway.compute.rehearsal import Rehearsal
from leeway.decision.models.network import Cells, Linear

# In the context task, a unit adds up the cued stream or both, follows a chaotic map, or fades.
_SUMS, _SUMS_BOTH, _STIRS, _FADES = range(4)
# The first two units of each, of which the first gives the choice. Any others fade.
SYSTEMS = {
    "integrator": (_SUMS, _SUMS),
    "deaf chaotic map": (_STIRS, _FADES),
    "integrator beside a chaotic map": (_SUMS, _STIRS),
    "integrator of both streams": (_SUMS_BOTH, _SUMS_BOTH),
}
_EXPONENTS = -0.005, -0.005, 0.5, -1
_LOUDNESS = 1000  # so that evidence outweighs the start, a nudge and the readout's noise
_CENTRE = 0.25  # about the median of the map's values


@dataclass(frozen=True)
class KnownSystems:
    """All of them as one network on a CPU. A cell's gain is the index of its system."""

    dt: float
    units: int = 2
    engine: Engine = "numba"
    start: None = None

    @property
    def own_readout(self) -> Linear:
        return Linear(torch.eye(1, self.units, dtype=torch.float32)[0])

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        return iter(())

    def rates(self, state: Tensor) -> Tensor:
        return state.clone()

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        roles = np.full((len(cells), self.units), _FADES)
        roles[:, :2] = np.array(list(SYSTEMS.values()))[cells.gains.numpy().astype(int)]
        factors = np.exp(self.dt * np.array(_EXPONENTS))[roles]
        _advance(state.numpy(), inputs.numpy(), roles, factors, _LOUDNESS * float(self.dt))
        if tangent is not None:
            tangent *= torch.from_numpy(factors[:, None] ** len(inputs))


@kernel
def _advance(
    state: np.ndarray, inputs: np.ndarray, roles: np.ndarray, factors: np.ndarray, push: float
) -> None:
    for cell in range(len(state)):
        for unit in range(state.shape[2]):
            x, role, factor = state[cell, :, unit], roles[cell, unit], factors[cell, unit]
            if role == _FADES:
                x *= factor ** len(inputs)
                continue
            for shown in inputs:
                for trial in range(len(x)):
                    if role == _STIRS:
                        stretched = factor * (x[trial] + _CENTRE)
                        x[trial] = stretched - math.floor(stretched) - _CENTRE
                        continue
                    for stream in range(2):
                        cued = 1.0 if role == _SUMS_BOTH else shown[trial, 2 + stream]
                        x[trial] += push * cued * shown[trial, stream]
                    x[trial] *= factor
