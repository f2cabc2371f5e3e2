"""The rate network in plain torch: the definition that the fused kernels must match.

dx = (-x + gain J tanh(x) + b u) dt + noise sqrt(2) dW, by the Euler-Maruyama method.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from leeway.decision.models.network import Cells


@dataclass(frozen=True, eq=False)
class Circuit:
    """A leading dimension, if any, is seeds. A stretch then runs one seed in each cell."""

    coupling: Tensor  # J, as (target, source)
    input_weights: Tensor  # b, as (1, unit)
    dt: float

    def of(self, cell: int) -> "Circuit":
        if self.coupling.ndim == 2:
            return self
        return Circuit(self.coupling[cell], self.input_weights[cell], self.dt)

    def step(self, x: Tensor, gain: Tensor | float, evidence: Tensor, noise: Tensor) -> Tensor:
        """The next (trial, unit) state, from (trial,) evidence and noise of the cell's size."""
        drive = gain * (x.tanh() @ self.coupling.mT) + evidence[..., None] * self.input_weights
        return x + self.dt * (drive - x) + math.sqrt(2 * self.dt) * noise

    def steps(self, x: Tensor, evidence: Tensor, noise: Tensor) -> Tensor:
        """Many steps of all seeds at gain 1, arranged to take a third of `step`'s operators."""
        shown = (self.dt * evidence)[..., None] * self.input_weights
        coupling = self.dt * self.coupling.mT
        for push in shown.add(noise, alpha=math.sqrt(2 * self.dt)):
            x = torch.baddbmm(push.add(x, alpha=1 - self.dt), x.tanh(), coupling)
        return x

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
        own = circuit.of(cell)
        for shown, draw in zip(evidence, noise_of(cell, noise), strict=True):
            if tangent is not None:
                tangent[cell] = own.step_tangent(state[cell], gain, tangent[cell])
            state[cell] = own.step(state[cell], gain, shown, size * draw)


def noise_of(cell: int, noise: Tensor) -> Tensor:
    """A cell's part of noise that is shared, or else shaped (step, cell, trial, unit)."""
    return noise if noise.ndim == 3 else noise[:, cell]
