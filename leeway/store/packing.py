"""Nested values as JSON and plain arrays, in an .npz file whose loading can run no code."""

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

Class = TypeVar("Class", bound=type)
_SAVABLE: dict[str, type] = {}


def savable(kind: Class) -> Class:
    """Lets a saved state hold objects of this class. They are rebuilt from their attributes."""
    _SAVABLE[kind.__name__] = kind
    return kind


def pack(value: object, path: Path, compressed: bool = False) -> None:
    arrays: list[np.ndarray] = []

    def keep(array: Any) -> int:
        arrays.append(np.asarray(array, order="C"))
        return len(arrays) - 1

    def describe(part: object) -> list[Any]:
        match part:
            case torch.Tensor():
                return ["tensor", keep(part.detach().cpu().numpy())]
            case np.ndarray():
                return ["array", keep(part)]
            case np.generic():
                return ["scalar", keep(part)]
            case None | int() | float() | str():
                return ["plain", part]
            case dict():
                return ["dict", [describe(item) for item in part.items()]]
            case list() | tuple() if type(part) in (list, tuple):
                return [type(part).__name__, [describe(item) for item in part]]
        name = type(part).__name__
        if _SAVABLE.get(name) is not type(part):
            raise TypeError(f"A saved state cannot hold a {name}; mark its class @savable.")
        return ["object", [name, describe(vars(part))]]

    outline = np.frombuffer(json.dumps(describe(value)).encode(), np.uint8)
    with path.open("wb") as file:
        save = np.savez_compressed if compressed else np.savez
        save(file, *arrays, outline=outline)


def unpack(path: Path, device: torch.device) -> Any:
    """What was packed, with every tensor on the device."""

    def rebuild(kind: str, content: Any) -> Any:
        match kind:
            case "tensor":
                return torch.tensor(archive[f"arr_{content}"], device=device)
            case "array":
                return archive[f"arr_{content}"]
            case "scalar":
                return archive[f"arr_{content}"][()]
            case "plain":
                return content
            case "object":
                name, attributes = content
                rebuilt: object = object.__new__(_SAVABLE[name])
                vars(rebuilt).update(rebuild(*attributes))
                return rebuilt
        container = {"dict": dict, "list": list, "tuple": tuple}[kind]
        return container(rebuild(*item) for item in content)

    with np.load(path, allow_pickle=False) as archive:
        return rebuild(*json.loads(archive["outline"].tobytes()))
