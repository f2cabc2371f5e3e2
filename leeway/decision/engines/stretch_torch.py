"""The rate network in plain torch: the definition that the fused kernels must match.

dx = (-x + gain J tanh(x) + b u) dt + noise sqrt(2) dW, by the Euler-Maruyama method.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from leeway.decision.models.network import Cells


@dataclass(frozen=True, eq=False)
class Circuit:
    """Leading dimensions, if any, are seeds."""

    coupling: Tensor  # J, as (target, source)
    input_weights: Tensor  # b, as (1, unit)
    dt: float

    def step(self, x: Tensor, gain: Tensor | float, evidence: Tensor, noise: Tensor) -> Tensor:
        """The next (trial, unit) state, from (trial,) evidence and noise of the cell's size."""
        drive = gain * (x.tanh() @ self.coupling.mT) + evidence[..., None] * self.input_weights
        return x + self.dt * (drive - x) + math.sqrt(2 * self.dt) * noise

    def step_tangent(self, x: Tensor, gain: Tensor, tangent: Tensor) -> Tensor:
        drive = gain * (((1 - x.tanh().square()) * tangent) @ self.coupling.mT)
        return tangent + self.dt * (drive - tangent)


def advance(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    evidence: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    # Cell by cell, so that a product's shape, and with it its rounding, ignores the tile.
    for cell, (gain, size) in enumerate(zip(cells.gains, cells.noises, strict=True)):
        for shown, draw in zip(evidence, noise, strict=True):
            if tangent is not None:
                tangent[cell] = circuit.step_tangent(state[cell], gain, tangent[cell])
            state[cell] = circuit.step(state[cell], gain, shown, size * draw)
