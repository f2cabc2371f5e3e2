"""Any optimizer of `torch.optim`, with a state that travels as one vector."""

import inspect
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from leeway.errors import LeewayError
from leeway.training.settings import Regimen

_FUSED_OPTIONS = ("weight_decay", "eps", "amsgrad", "maximize")


class FlatOptimizer:
    """The vector says which parameters have a state yet, and then holds those states."""

    def __init__(self, module: nn.Module, regimen: Regimen) -> None:
        self.parameters = [each for each in module.parameters() if each.requires_grad]
        options = dict(regimen.optimizer)
        name = options.pop("name")
        kind = getattr(torch.optim, name)
        usual: dict[str, object] = {"lr": regimen.learning_rate}
        if "betas" in inspect.signature(kind).parameters:
            usual["betas"] = regimen.betas
        if name in ("Adam", "AdamW") and "foreach" not in options:
            usual["fused"] = True
        self._make = partial(kind, **usual | options)
        try:
            self._layout = self._states_after_a_step()
        except (TypeError, ValueError, RuntimeError) as error:
            raise LeewayError(f"torch.optim.{name} refuses `optimizer`: {error}") from error
        self._sizes = [each.numel() for state in self._layout for each in state.values()]
        self.size = len(self.parameters) + sum(self._sizes)

    def restored(self, vector: Tensor) -> Optimizer:
        """From a vector of zeros, a new one."""
        optimizer = self._make(self.parameters)
        begun, *parts = vector[: self.size].split([len(self.parameters), *self._sizes])
        values = iter(parts)
        for parameter, has_begun, layout in zip(
            self.parameters, begun.tolist(), self._layout, strict=True
        ):
            own = {key: next(values).view(like.shape) for key, like in layout.items()}
            if has_begun:
                optimizer.state[parameter] = {
                    key: torch.empty_like(like).copy_(own[key]) for key, like in layout.items()
                }
        return optimizer

    def stepping(self, optimizer: Optimizer) -> Callable[[float], None]:
        """Its step, at a given learning rate.

        For a small model most of Adam's step is Python, so once every parameter has a state, its
        one fused operation is called directly.
        """
        (group,), parameters = optimizer.param_groups, self.parameters
        is_plain = isinstance(optimizer, Adam) and group["fused"] and not group["amsgrad"]
        direct = cache(partial(_fused_step, optimizer))

        def step(rate: float) -> None:
            gradients = [each.grad for each in parameters if each.grad is not None]
            if is_plain and len(gradients) == len(optimizer.state) == len(parameters):
                direct()(gradients, rate)
            else:
                group["lr"] = rate
                optimizer.step()

        return step

    def store(self, optimizer: Optimizer, vector: Tensor) -> None:
        begun, *parts = vector[: self.size].split([len(self.parameters), *self._sizes])
        states = [optimizer.state.get(parameter) for parameter in self.parameters]
        begun.copy_(torch.tensor([bool(state) for state in states]))
        values = iter(parts)
        for state, layout in zip(states, self._layout, strict=True):
            for key, part in zip(layout, values, strict=False):
                if state:
                    part.copy_(state[key].reshape(-1))

    def _states_after_a_step(self) -> list[dict[str, Tensor]]:
        spares = [each.detach().clone().requires_grad_() for each in self.parameters]
        optimizer = self._make(spares)
        for spare in spares:
            spare.grad = torch.zeros_like(spare)
        optimizer.step()
        return [dict(optimizer.state[spare]) for spare in spares]


def _fused_step(adam: Optimizer) -> Callable[[list[Tensor], float], None]:
    (group,) = adam.param_groups
    parameters = tuple(group["params"])
    means, squares, steps = (
        [adam.state[each][key] for each in parameters] for key in ("exp_avg", "exp_avg_sq", "step")
    )
    ones = [torch.ones_like(steps[0])] * len(steps)  # a plain 1 would be converted for each
    fused = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
    options = {key: group[key] for key in _FUSED_OPTIONS}
    options["beta1"], options["beta2"] = group["betas"]

    def step(gradients: list[Tensor], rate: float) -> None:
        torch._foreach_add_(steps, ones)
        with torch.no_grad():
            fused(parameters, gradients, means, squares, [], steps, lr=rate, **options)

    return step
