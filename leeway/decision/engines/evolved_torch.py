"""An evolved controller's steps in plain torch: the definition that the kernel must match."""

import math

import torch
from torch import Tensor

from leeway.compute.controller import LEAK, SENSE_NAMES, SENSES, matrices, respond, sensed
from leeway.decision.models.network import Cells

RIGHT, LEFT = (SENSE_NAMES.index(f"green 1 {side}") for side in ("right", "left"))


def advance(
    genome: Tensor,
    cells: Cells,
    state: Tensor,
    evidence: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    leak, recurrent = genome[LEAK], matrices(genome)[0][SENSES:-1]
    senses, kicks = state.new_zeros(state.shape[1], SENSES), math.sqrt(2) * cells.noises
    for shown, draw in zip(evidence, noise, strict=True):
        senses[:, RIGHT], senses[:, LEFT] = (1 + shown) / 2, (1 - shown) / 2
        drive = sensed(genome, senses)
        # Cell by cell, so that a product's shape, and with it its rounding, ignores the tile.
        for cell, (gain, kick) in enumerate(zip(cells.gains, kicks, strict=True)):
            moved = respond(leak, state[cell], gain * (state[cell] @ recurrent) + drive)
            if tangent is not None:
                squashed = (moved - leak * state[cell]) / (1 - leak)
                slope = (1 - leak) * gain * (1 - squashed * squashed)
                tangent[cell] = leak * tangent[cell] + slope * (tangent[cell] @ recurrent)
            torch.addcmul(moved, kick, draw, out=state[cell])
