"""The rate network in plain torch: the definition that the fused kernels must match.

dx = (-x + gain J tanh(x) + b u) dt + noise sqrt(2) dW, by the Euler-Maruyama method.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from leeway.decision.models.network import Cells


@dataclass(frozen=True, eq=False)
class Circuit:
    """A leading dimension, if any, is seeds. A stretch then runs one seed in each cell."""

    coupling: Tensor  # J, as (target, source)
    input_weights: Tensor  # b, as (channel, unit)
    dt: float

    def of(self, cell: int) -> "Circuit":
        if self.coupling.ndim == 2:
            return self
        return Circuit(self.coupling[cell], self.input_weights[cell], self.dt)

    def step(self, x: Tensor, gain: Tensor | float, inputs: Tensor, noise: Tensor) -> Tensor:
        """The next (trial, unit) state, from (trial, channel) inputs and the cell's noise."""
        drive = gain * (x.tanh() @ self.coupling.mT) + inputs @ self.input_weights
        return x + self.dt * (drive - x) + math.sqrt(2 * self.dt) * noise

    def step_tangent(self, x: Tensor, gain: Tensor, tangent: Tensor) -> Tensor:
        drive = gain * (((1 - x.tanh().square()) * tangent) @ self.coupling.mT)
        return tangent + self.dt * (drive - tangent)


def advance(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    # Cell by cell, so that a product's shape, and with it its rounding, ignores the tile.
    for cell, (gain, size) in enumerate(zip(cells.gains, cells.noises, strict=True)):
        own = circuit.of(cell)
        for shown, draw in zip(inputs, noise_of(cell, noise), strict=True):
            if tangent is not None:
                tangent[cell] = own.step_tangent(state[cell], gain, tangent[cell])
            state[cell] = own.step(state[cell], gain, shown, size * draw)


def noise_of(cell: int, noise: Tensor) -> Tensor:
    """A cell's part of noise that is shared, or else shaped (step, cell, trial, unit)."""
    return noise if noise.ndim == 3 else noise[:, cell]
