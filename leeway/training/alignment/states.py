"""Reading, copying and filling the tensors that a module holds."""

import copy
from collections import OrderedDict
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

State = dict[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)

_WORK_OUT_A_WEIGHT = (BasePruningMethod, SpectralNorm, WeightNorm)


def state_of(module: nn.Module) -> State:
    """Its own parameters and saved buffers. One that is shared is listed under each name."""
    return {
        _joined(path, name): tensor
        for path, part in module.named_modules(remove_duplicate=False)
        for name, tensor in (*part._parameters.items(), *part._buffers.items())
        if tensor is not None and name not in part._non_persistent_buffers_set
    }


def loose_tensors(module: nn.Module) -> State:
    """Those that are plain attributes, as pruning and the like leave their results."""
    return {
        _joined(path, name): value
        for path, part in module.named_modules()
        for name, value in vars(part).items()
        if isinstance(value, Tensor)
    }


@torch.no_grad()
def fill(tensors: State, values: State) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(values[name])


def copied(module: Module) -> Module:
    """A deep copy, helped where torch's would fail or be slow."""
    ready: dict[int, object] = {}
    for value in (value for part in module.modules() for value in vars(part).values()):
        if isinstance(value, Tensor) and not value.is_leaf:  # worked out from parameters
            ready[id(value)] = value.detach().clone()
        elif type(value) in (OrderedDict, set) and not value:  # a module has a dozen, for hooks
            ready[id(value)] = type(value)()
    return copy.deepcopy(module, ready)


@torch.no_grad()
def made_plain(module: nn.Module) -> nn.Module:
    """With pruning, weight norm and the like replaced by their results. A copy, if it has any."""
    if not any(parametrize.is_parametrized(part) or _hooks(part) for part in module.modules()):
        return module
    module = copied(module).eval()
    for part in list(module.modules()):
        if parametrize.is_parametrized(part):
            # torch's own removal edits the class, which a copy shares with its original.
            results = {
                name: getattr(part, name)
                for name in part.get_submodule("parametrizations")._modules
            }
            part.__class__ = parametrize.type_before_parametrizations(part)
            del part.parametrizations
            for name, result in results.items():
                setattr(part, name, nn.Parameter(result.clone()))
        for key, hook in _hooks(part).items():
            hook.remove(part)
            del part._forward_pre_hooks[key]
    return module


def _hooks(part: nn.Module) -> dict[int, BasePruningMethod | SpectralNorm | WeightNorm]:
    hooks = part._forward_pre_hooks.items()
    return {key: hook for key, hook in hooks if isinstance(hook, _WORK_OUT_A_WEIGHT)}


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
