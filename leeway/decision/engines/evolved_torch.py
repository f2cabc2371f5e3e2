"""An evolved controller's steps in plain torch: the definition that the kernel must match."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from leeway.compute.controller import respond
from leeway.decision.models.network import Cells


@dataclass(frozen=True)
class HiddenLayer:
    recurrent: Tensor  # (source, unit)
    input_weights: Tensor  # (channel, unit), of the senses that the task drives
    bias: Tensor  # (unit,), with what the other senses add
    leak: Tensor


def advance(
    layer: HiddenLayer,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    leak, recurrent, kicks = layer.leak, layer.recurrent, math.sqrt(2) * cells.noises
    for shown, draw in zip(inputs, noise, strict=True):
        drive = torch.addmm(layer.bias, shown, layer.input_weights)
        # Cell by cell, so that a product's shape, and with it its rounding, ignores the tile.
        for cell, (gain, kick) in enumerate(zip(cells.gains, kicks, strict=True)):
            moved = respond(leak, state[cell], gain * (state[cell] @ recurrent) + drive)
            if tangent is not None:
                squashed = (moved - leak * state[cell]) / (1 - leak)
                slope = (1 - leak) * gain * (1 - squashed * squashed)
                tangent[cell] = leak * tangent[cell] + slope * (tangent[cell] @ recurrent)
            torch.addcmul(moved, kick, draw, out=state[cell])
