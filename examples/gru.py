"""Two GRUs for the decision experiments, as `{kind: module, call: examples/gru.py:NAME}`.

`trained` is a plain torch model, for `task: context`. `make` has a step of its own.
"""

import torch
from torch import Tensor, nn


class Decider(nn.Module):
    """Leeway needs nothing added to a GRU with a linear head."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(4, 16)
        self.head = nn.Linear(16, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.gru(inputs)[0][-1])[:, 0]


def trained(seed: int) -> nn.Module:
    """torch is already seeded with `seed`. A larger model should be loaded from a file."""
    model, steps, trials = Decider(), 20, 64
    adam = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(150):
        coherences = torch.rand(trials, 2) - 0.5
        streams = torch.where(torch.rand(steps, trials, 2) < (1 + coherences) / 2, 0.2, -0.2)
        cues = torch.eye(2)[torch.randint(2, (trials,))]
        outputs = model(torch.cat([streams, cues.expand(steps, -1, -1)], 2))
        sides = (coherences * cues).sum(1).sign()
        adam.zero_grad()
        nn.functional.softplus(-sides * outputs).mean().backward()
        adam.step()
    return model


class GatedNetwork(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units
        self.cell = nn.GRUCell(1, units)
        nn.init.normal_(self.cell.weight_ih)
        nn.init.normal_(self.cell.weight_hh, std=units**-0.5)

    def step(self, state: Tensor, inputs: Tensor, gain: float) -> Tensor:
        """The next (trial, unit) state, from (trial, channel) inputs."""
        scaled = {"weight_hh": gain * self.cell.weight_hh}
        return torch.func.functional_call(self.cell, scaled, (inputs, state))


def make(seed: int) -> nn.Module:
    return GatedNetwork(32)
