"""Where a module keeps its rates of dropout."""

from collections.abc import Callable
from typing import Any

from torch import nn
from torch.nn.modules.dropout import _DropoutNd
from torch.overrides import TorchFunctionMode


def dropout_layers(module: nn.Module) -> list[tuple[nn.Module, str]]:
    """Each layer that has a rate, with the name of its attribute."""
    return [
        (part, "p" if isinstance(part, _DropoutNd) else "dropout")
        for part in module.modules()
        if isinstance(part, _DropoutNd | nn.MultiheadAttention)
        or (isinstance(part, nn.RNNBase) and part.num_layers > 1)
    ]


class DropoutCalls(TorchFunctionMode):
    """Notes the highest rate that functions such as `F.dropout` are called with."""

    highest = 0.0

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.highest = max(self.highest, _rate(getattr(function, "__name__", ""), args, kwargs))
        return function(*args, **kwargs)


def _rate(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
    if name == "scaled_dot_product_attention":
        return float(args[4] if len(args) > 4 else kwargs.get("dropout_p", 0))
    if "dropout" not in name:
        return 0
    given = dict(zip(("input", "p", "train"), args, strict=False)) | kwargs
    return float(given["p"]) if given.get("training", given.get("train")) else 0
