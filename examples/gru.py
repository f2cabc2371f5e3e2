"""A GRU as a network for the decision experiments: `{kind: module, call: examples/gru.py:make}`."""

import torch
from torch import Tensor, nn


class GatedNetwork(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units
        self.cell = nn.GRUCell(1, units)
        nn.init.normal_(self.cell.weight_ih)
        nn.init.normal_(self.cell.weight_hh, std=units**-0.5)

    def step(self, state: Tensor, evidence: Tensor, gain: float) -> Tensor:
        """The next (trial, unit) state, from (trial, 1) evidence."""
        scaled = {"weight_hh": gain * self.cell.weight_hh}
        return torch.func.functional_call(self.cell, scaled, (evidence, state))


def make(seed: int) -> nn.Module:
    """torch is already seeded with `seed`. A trained model could be loaded here instead."""
    return GatedNetwork(32)
