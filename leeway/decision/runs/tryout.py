"""Making the user's modules while planning, to check them and to see which files they load."""

import torch

from leeway.config.user_code import Call
from leeway.decision.models.module import ModuleNetwork, make_module
from leeway.decision.models.network import own_readout


def try_modules(call: Call, seeds: list[int], needs_choice: bool) -> None:
    make = call.load()
    for seed in seeds:
        network = ModuleNetwork(make_module(make, seed, torch.device("cpu")), dt=1)
        state = torch.zeros(3, network.units)
        network.rates(state)
        if callable(choice := own_readout(network) if needs_choice else network.own_readout):
            choice(state)
