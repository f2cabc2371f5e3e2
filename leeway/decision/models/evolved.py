"""An evolved controller as a network for the decision experiments. It does not learn there."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from leeway.compute.controller import HIDDEN, LEAK, SENSE_NAMES, SENSES, matrices, next_hidden
from leeway.decision.models.network import Cells

_RIGHT, _LEFT = (SENSE_NAMES.index(f"green 1 {side}") for side in ("right", "left"))


@dataclass(frozen=True)
class EvolvedNetwork:
    """Evidence of +1 is a green plant to the right, and -1 one to the left. Other senses are 0.

    No evidence is half a plant on each side. With none at all, the network would rest far from
    where the readout was fitted, and always make the same choice.
    """

    genome: Tensor
    units: int = HIDDEN
    engine: str = "torch"

    def rates(self, state: Tensor) -> Tensor:
        return state

    def advance(
        self, cells: Cells, state: Tensor, evidence: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        leak, recurrent = self.genome[LEAK], matrices(self.genome)[0][SENSES:-1]
        gains, kicks = cells.gains[:, None, None], math.sqrt(2) * cells.noises[:, None, None]
        senses = state.new_zeros(state.shape[1], SENSES)
        for shown, draw in zip(evidence, noise, strict=True):
            senses[:, _RIGHT], senses[:, _LEFT] = (1 + shown) / 2, (1 - shown) / 2
            moved = next_hidden(self.genome, leak, senses, state, gains)
            if tangent is not None:
                squashed = (moved - leak * state) / (1 - leak)
                slope = (1 - leak) * gains * (1 - squashed * squashed)
                tangent.copy_(leak * tangent + slope * (tangent @ recurrent))
            torch.addcmul(moved, kicks, draw, out=state)
