"""Making the user's modules while planning, to check them and to see which files they load."""

import torch

from leeway.config.user_code import Call
from leeway.decision.models.module import ModuleNetwork, make_module


def try_modules(call: Call, seeds: list[int]) -> None:
    make = call.load()
    for seed in seeds:
        module = make_module(make, seed, torch.device("cpu"))
        ModuleNetwork(module, dt=1).rates(torch.zeros(2, module.units))
