"""Between vectors of weights and `torch.nn.Sequential` modules."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from leeway.errors import LeewayError
from leeway.training.models.perceptron import Perceptron

_PASSIVE = (nn.Identity, nn.Dropout, nn.Flatten)
_SCALE_FREE = (*_PASSIVE, nn.ReLU, nn.LeakyReLU)
_UNIT_BY_UNIT = (
    *_SCALE_FREE,
    *(nn.CELU, nn.ELU, nn.GELU, nn.Hardswish, nn.Hardtanh, nn.Mish, nn.SELU, nn.SiLU),
    *(nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Tanh),
)
_SOFTMAXES = (nn.Softmax, nn.LogSoftmax)
_PROBE_SIZES = (0.1, 1, 10, 100)  # so that units which sleep on some inputs wake on others
_PROBES_A_SIZE = 16


@dataclass(frozen=True)
class UserPerceptron(Perceptron):
    """The shape of the user's module, with whatever follows each of its linear layers."""

    after: tuple[tuple[nn.Module, ...], ...] = ()

    @property
    def scale_free(self) -> bool:
        return all(isinstance(step, _SCALE_FREE) for steps in self.after[:-1] for step in steps)

    @property
    def softmax(self) -> nn.Module | None:
        """The `Softmax` or `LogSoftmax` over outputs that the module ends in, if any."""
        last = self.after[-1][-1] if self.after[-1] else None
        return last if isinstance(last, _SOFTMAXES) and last.dim in (1, -1, None) else None

    def as_classifier(self) -> Self:
        last = self.after[-1][:-1] if self.softmax else self.after[-1]
        return replace(self, classifies=True, after=(*self.after[:-1], last))

    def activate(self, depth: int, total: Tensor) -> Tensor:
        rows = total.mT.reshape(-1, total.shape[-2])
        for step in self.after[depth]:
            rows = step(rows)
        return rows.view(total.mT.shape).mT


def as_module(network: Perceptron, weights: np.ndarray) -> nn.Sequential:
    """A classifier's module gives logits, and says so in its attribute `classifies`."""
    steps: list[nn.Module] = []
    for matrix, bias in network.layers(torch.tensor(weights)):
        linear = nn.Linear(matrix.shape[1], len(matrix), device="meta")  # draws no random numbers
        linear.weight, linear.bias = nn.Parameter(matrix.clone()), nn.Parameter(bias.clone())
        steps += [linear, nn.ReLU() if network.activation == "relu" else nn.Tanh()]
    module = nn.Sequential(*steps[:-1]).eval()
    vars(module)["classifies"] = network.classifies
    return module


class UserNetwork:
    """The user's module, read from a float64 copy on the CPU.

    Its layers do not tell what it computes, which `forward` or a hook may change. So it is run.
    """

    def __init__(self, module: nn.Sequential) -> None:
        _steps(module)
        self.module = copied(module).cpu().double().eval().requires_grad_(False)
        self.shape = _shape(self.module)
        noise = np.random.default_rng(0).normal(size=(_PROBES_A_SIZE, self.shape.widths[0]))
        self._probes = torch.tensor(np.concatenate([size * noise for size in _PROBE_SIZES]))
        # This comes first, as pruning and the like work out a layer's weights when it runs.
        self._answers = outputs_of(self.module, self._probes)

        self.weights = np.zeros(self.shape.size)
        self.repeated = np.zeros(self.shape.size, bool)  # later uses of a shared weight
        seen = set()
        for linear, *parts in zip(
            linears(self.module),
            *map(self.shape.layers, (self.weights, self.repeated)),
            strict=True,
        ):
            for name, values, repeated in zip(("weight", "bias"), *parts, strict=True):
                if (tensor := getattr(linear, name)) is not None:
                    values[:] = tensor.detach().numpy()
                    identity = (
                        id(tensor) if isinstance(tensor, nn.Parameter) else (id(linear), name)
                    )
                    repeated[:] = identity in seen
                    seen.add(identity)
        if not np.isfinite(self.weights).all():
            raise LeewayError("A network has weights that are not finite.")

    @property
    def distinct_weights(self) -> np.ndarray:
        """The weights, with those that are shared counted once."""
        return np.where(self.repeated, 0, self.weights)

    @cached_property
    def runs_as_perceptron(self) -> bool:
        """Whether it only applies its layers in turn, and so ignores the order of hidden units."""
        shuffled = self.weights.copy()
        for (into, bias), (out_of, _) in pairwise(self.shape.layers(shuffled)):
            units = scrambled(len(bias))
            into[:], bias[:], out_of[:] = into[units], bias[units], out_of[:, units]
        return self._agrees(self.shape.outputs(torch.tensor(shuffled), self._probes))

    @property
    def is_perceptron(self) -> bool:
        return self.runs_as_perceptron and not self.repeated.any()

    def computes_as(self, other: nn.Sequential) -> bool:
        return self._agrees(outputs_of(copied(other).cpu().double().eval(), self._probes))

    def _agrees(self, answers: Tensor) -> bool:
        if answers.shape != self._answers.shape:
            return False
        own, other = (each.reshape(len(each), -1) for each in (self._answers, answers))
        sizes = own.abs().nan_to_num(0, 0, 0).amax(1, keepdim=True).clamp(min=1e-3)
        return torch.allclose(other / sizes, own / sizes, rtol=0, atol=1e-8, equal_nan=True)


def read_pair(a: nn.Sequential, b: nn.Sequential) -> tuple[UserNetwork, UserNetwork]:
    """Two modules that have one shape."""
    first, second = UserNetwork(a), UserNetwork(b)
    if first.shape.widths != second.shape.widths:
        raise LeewayError(
            f"The networks differ in their widths: {first.shape.widths} and {second.shape.widths}."
        )
    steps = [[list(map(repr, after)) for after in each.shape.after] for each in (first, second)]
    if str(steps[0]).replace("inplace=True", "") != str(steps[1]).replace("inplace=True", ""):
        raise LeewayError(f"The networks differ in their activations: {steps[0]} and {steps[1]}.")
    return first, second


@torch.no_grad()
def outputs_of(module: nn.Module, inputs: Tensor) -> Tensor:
    try:
        return module(inputs.clone()).double()
    except Exception as error:  # it is the user's code
        raise LeewayError(
            f"{type(module).__name__} must turn a float64 tensor of shape {tuple(inputs.shape)}"
            f" into a tensor, on the CPU, but failed: {error}"
        ) from error


def copied(module: nn.Sequential) -> nn.Sequential:
    """A deep copy. torch refuses to copy the weights that pruning and the like work out."""
    worked_out = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(module, worked_out)


def scrambled(count: int) -> np.ndarray:
    """A fixed, irregular order in which every unit moves."""
    cycle = np.random.default_rng(0).permutation(count)
    return np.roll(cycle, 1)[cycle.argsort()]


def linears(module: nn.Sequential) -> list[nn.Linear]:
    """In order, and as often as each is used."""
    return [step for step in _steps(module) if isinstance(step, nn.Linear)]


def _shape(module: nn.Sequential) -> UserPerceptron:
    steps, layers = _steps(module), linears(module)
    if len(layers) < 2:
        raise LeewayError("A network needs at least two Linear layers to have hidden units.")
    starts = [at for at, step in enumerate(steps) if isinstance(step, nn.Linear)]
    after = [steps[start + 1 : end] for start, end in pairwise([*starts, len(steps)])]
    allowed = [_PASSIVE, *[_UNIT_BY_UNIT] * (len(after) - 1), (*_UNIT_BY_UNIT, *_SOFTMAXES)]
    for group, kinds in zip([steps[: starts[0]], *after], allowed, strict=True):
        for step in group:
            if not isinstance(step, kinds):
                raise _unsupported(type(step).__name__)
    in_layers = {id(weight) for layer in layers for weight in layer.parameters()}
    for name, weight in module.named_parameters():
        if id(weight) not in in_layers:
            raise _unsupported(f"The parameter {name}")
    for layer, following in pairwise(layers):
        if layer.out_features != following.in_features:
            raise _unsupported(f"{following} after {layer}")
    return UserPerceptron(
        (layers[0].in_features, *(layer.out_features for layer in layers)),
        after=tuple(tuple(s for s in group if type(s) not in _PASSIVE) for group in after),
    )


def _unsupported(what: str) -> LeewayError:
    return LeewayError(
        f"{what} is not supported here: a network must be a chain of Linear layers, with"
        " activations that have no weights and act on each unit alone."
    )


def _steps(module: nn.Module) -> list[nn.Module]:
    if not isinstance(module, nn.Sequential):
        raise LeewayError(f"A network must be a torch.nn.Sequential, not {type(module).__name__}.")
    return [
        leaf
        for step in module
        for leaf in (_steps(step) if isinstance(step, nn.Sequential) else [step])
    ]
