"""Between vectors of weights and `torch.nn.Sequential` modules."""

import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from leeway.errors import LeewayError
from leeway.training.models.perceptron import Perceptron

_SCALE_FREE = (nn.ReLU, nn.LeakyReLU, nn.Identity, nn.Dropout, nn.Flatten)
_UNIT_BY_UNIT = (
    *_SCALE_FREE,
    *(nn.CELU, nn.ELU, nn.GELU, nn.Hardswish, nn.Hardtanh, nn.Mish, nn.SELU, nn.SiLU),
    *(nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Tanh),
)
_FINAL = (*_UNIT_BY_UNIT, nn.Softmax, nn.LogSoftmax)


@dataclass(frozen=True)
class UserPerceptron(Perceptron):
    """The shape of the user's module, with whatever follows each of its linear layers."""

    after: tuple[tuple[nn.Module, ...], ...] = ()

    @property
    def scale_free(self) -> bool:
        return all(isinstance(step, _SCALE_FREE) for steps in self.after[:-1] for step in steps)

    def activate(self, depth: int, total: Tensor) -> Tensor:
        rows = total.mT.reshape(-1, total.shape[-2])
        for step in self.after[depth]:
            rows = rows if isinstance(step, nn.Dropout) else step(rows)
        return rows.view(total.mT.shape).mT


def as_module(network: Perceptron, weights: np.ndarray) -> nn.Sequential:
    steps: list[nn.Module] = []
    for matrix, bias in network.layers(torch.tensor(weights)):
        linear = nn.Linear(matrix.shape[1], len(matrix), device="meta")  # draws no random numbers
        linear.weight, linear.bias = nn.Parameter(matrix.clone()), nn.Parameter(bias.clone())
        steps += [linear, nn.ReLU() if network.activation == "relu" else nn.Tanh()]
    return nn.Sequential(*steps[:-1]).eval()


def read_modules(a: nn.Sequential, b: nn.Sequential) -> tuple[Perceptron, np.ndarray]:
    """The shape that two modules share, and their (2, weight) vectors."""
    first, second = _shape(a), _shape(b)
    if first.widths != second.widths:
        raise LeewayError(
            f"The networks differ in their widths: {first.widths} and {second.widths}."
        )
    steps = [
        [[repr(s) for s in after if not isinstance(s, nn.Dropout)] for after in each.after]
        for each in (first, second)
    ]
    if str(steps[0]).replace("inplace=True", "") != str(steps[1]).replace("inplace=True", ""):
        raise LeewayError(f"The networks differ in their activations: {steps[0]} and {steps[1]}.")
    weights = np.zeros((2, first.size))
    for module, vector in zip((a, b), weights, strict=True):
        for linear, (matrix, bias) in zip(_linears(module), first.layers(vector), strict=True):
            matrix[:] = linear.weight.detach().cpu().double().numpy()
            bias[:] = 0 if linear.bias is None else linear.bias.detach().cpu().double().numpy()
    if not np.isfinite(weights).all():
        raise LeewayError("A network has weights that are not finite.")
    return first, weights


@torch.no_grad()
def with_order(module: nn.Sequential, order: list[np.ndarray]) -> nn.Sequential:
    """A copy of the module with each hidden layer's units in the given order."""
    module = copy.deepcopy(module)
    for (into, out_of), units in zip(pairwise(_linears(module)), order, strict=True):
        into.weight.copy_(into.weight[units])
        if into.bias is not None:
            into.bias.copy_(into.bias[units])
        out_of.weight.copy_(out_of.weight[:, units])
    return module


def _shape(module: nn.Sequential) -> UserPerceptron:
    steps, linears = _steps(module), _linears(module)
    if len(linears) < 2:
        raise LeewayError("A network needs at least two Linear layers to have hidden units.")
    starts = [at for at, step in enumerate(steps) if isinstance(step, nn.Linear)]
    after = tuple(tuple(steps[start + 1 : end]) for start, end in pairwise([*starts, len(steps)]))
    allowed = [(nn.Flatten, nn.Identity, nn.Dropout), *[_UNIT_BY_UNIT] * (len(after) - 1), _FINAL]
    for group, kinds in zip([steps[: starts[0]], *after], allowed, strict=True):
        for step in group:
            if not isinstance(step, kinds):
                raise LeewayError(
                    f"{type(step).__name__} is not supported here: a network must be Linear layers,"
                    " with activations that have no weights and act on each unit alone."
                )
    return UserPerceptron(
        (linears[0].in_features, *(each.out_features for each in linears)), after=after
    )


def _steps(module: nn.Module) -> list[nn.Module]:
    if not isinstance(module, nn.Sequential):
        raise LeewayError(f"A network must be a torch.nn.Sequential, not {type(module).__name__}.")
    return [
        leaf
        for step in module
        for leaf in (_steps(step) if isinstance(step, nn.Sequential) else [step])
    ]


def _linears(module: nn.Sequential) -> list[nn.Linear]:
    return [step for step in _steps(module) if isinstance(step, nn.Linear)]
