"""Modules whose behaviour is known, and settings that keep their experiments short."""

import torch

import leeway

BRIEF = {"seeds": 1, "gains": [1], "noises": [0], "trials": 504, "durations": [2], "max_lag": 2}
BRIEF |= {"settle_time": 2, "chaos_time": 2, "spectrum_seeds": 0, "nudge_sizes": []}


class Integrator(torch.nn.Module):
    """It starts from 0, and adds up what `hears` makes of its inputs."""

    units = 1

    def __init__(self, keep=1.0, hears=lambda inputs: inputs[:, :1]):
        super().__init__()
        self.keep, self.hears, self.start = keep, hears, torch.zeros(1)

    def step(self, state, inputs, gain):
        return self.keep * state + self.hears(inputs)

    def choice(self, state):
        return state[:, 0]


def decide(module, **settings):
    """`task` and any settings of time go in the entry, as a module's must."""
    return leeway.decide(
        {"kind": "module", "call": lambda seed: module, **BRIEF | settings}
    ).squeeze()
