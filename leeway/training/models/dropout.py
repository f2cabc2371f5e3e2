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
        if "dropout" in getattr(function, "__name__", "") and kwargs.get("training"):
            self.highest = max(self.highest, float(kwargs["p"]))
        return function(*args, **kwargs)
