"""Weights that were saved by `torch.save` or as safetensors. Reading them runs no code."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from leeway.errors import LeewayError

_WRAPPERS = ("state_dict", "model_state_dict", "model", "net")


def load_into(module: nn.Module, path: Path) -> None:
    """Give the module all its weights from the file, or say what does not fit."""
    own = module.state_dict(keep_vars=True)
    saved = _without_prefix(_read(path), own)
    # Of weights that are tied, a file may have one name only.
    by_identity = {id(own[name]): tensor for name, tensor in saved.items() if name in own}
    tied = {name: by_identity[id(each)] for name, each in own.items() if id(each) in by_identity}
    try:
        module.load_state_dict(tied | saved)
    except RuntimeError as error:
        reasons = " ".join(str(error).split())[:400]
        raise LeewayError(f"{path} does not fit the model. {reasons}") from error


def _read(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    try:
        saved = load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise LeewayError(
            f"{path} holds more than tensors and plain values, and Leeway unpickles no code. Save"
            " it again with torch.save(model.state_dict(), path)."
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise LeewayError(f"{path} is no state dict or safetensors file: {error}") from error
    if isinstance(saved, Mapping):
        for candidate in *(saved.get(key) for key in _WRAPPERS), saved:
            if isinstance(candidate, Mapping) and all(map(torch.is_tensor, candidate.values())):
                return {str(name): tensor for name, tensor in candidate.items()}
    raise LeewayError(
        f"{path} holds no state dict, by itself or under one of the keys {', '.join(_WRAPPERS)}."
    )


def _without_prefix(saved: dict[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Wrappers such as DataParallel and torch.compile put their own name before every key."""
    inner = saved
    while not inner.keys() & own.keys():
        if len({name.partition(".")[0] for name in inner}) != 1 or "" in inner:
            return saved
        inner = {name.partition(".")[2]: tensor for name, tensor in inner.items()}
    return inner
