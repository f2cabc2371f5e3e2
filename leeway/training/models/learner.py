"""A target's network and criterion, from its data and its settings."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.streams import CPU
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.models.criterion import Criterion
from leeway.training.models.dropout import DropoutCalls
from leeway.training.models.own import OwnNetwork, Recipe
from leeway.training.models.perceptron import Perceptron, sample_rows
from leeway.training.settings import Architecture

Network = Perceptron | OwnNetwork
_TRIED_ROWS = 7  # which few other dimensions will equal


@dataclass(frozen=True)
class Learner:
    """Stored rows are flat float32, with one-hot classes. This gives them as the model wants."""

    network: Network
    criterion: Criterion
    data: xr.Dataset
    calls: list[Call]  # the user's code, to name if it fails

    @classmethod
    def of(cls, data: xr.Dataset, architecture: Architecture, device: torch.device = CPU) -> Self:
        form = data.attrs["form"]
        calls = [each for each in (architecture.model, architecture.loss) if isinstance(each, Call)]
        with blaming(calls[-1:]):
            own = architecture.loss.load() if isinstance(architecture.loss, Call) else None
        criterion = Criterion(form in ("classes", "sequences"), 1, own, form == "rings")
        if architecture.model is None:
            widths = (data.sizes["input"], *architecture.hidden, data.sizes["output"])
            shape = widths, architecture.activation, architecture.mesh, criterion.classifies
            return cls(Perceptron(*shape), criterion, data, calls)
        network = _own_network(data, architecture.model, architecture, criterion, device)
        return cls(network, network.criterion, data, calls)

    def fed(self, inputs: Tensor) -> Tensor:
        return self.network.recipe.fed(inputs) if isinstance(self.network, OwnNetwork) else inputs

    def wanted(self, targets: Tensor) -> Tensor:
        if self.data.attrs["form"] == "classes":
            return targets.argmax(-1)
        targets = targets.view(-1, *_row_shape(self.data, "output"))
        return targets.long() if self.criterion.classifies else targets

    def rows(self, part: str = "", most: int | None = None) -> tuple[Tensor, Tensor]:
        """Stored inputs and targets: the training rows, or with the part "test_" those held out."""
        inputs, targets = (self.data[part + name].values for name in ("inputs", "outputs"))
        chosen = sample_rows(len(inputs), most) if most else slice(None)
        arrays = (np.require(each[chosen], requirements=["C", "W"]) for each in (inputs, targets))
        return torch.from_numpy(next(arrays)), torch.from_numpy(next(arrays))

    def loss(self, weights: Tensor, inputs: Tensor, targets: Tensor) -> float:
        if not weights.isfinite().all():
            return math.nan
        with blaming(self.calls[-1:]):
            batches = self._scored(weights, inputs, targets)
            return sum(len(y) * float(self.criterion.loss(x, y)) for x, y in batches) / len(inputs)

    def accuracies(self, weights: np.ndarray) -> np.ndarray:
        """On the held-out rows, for (..., weight) networks."""
        found, rows = np.full(weights.shape[:-1], np.nan), self.rows("test_")
        for member in np.ndindex(found.shape):
            if np.isfinite(weights[member]).all():
                batches = self._scored(torch.tensor(weights[member]), *rows)
                mistakes = torch.cat([self.criterion.mistakes(*batch) for batch in batches])
                found[member] = (1 - mistakes).mean()
        return found

    @cached_property
    def predicts_targets(self) -> bool:
        """Whether outputs estimate the targets. Under the user's loss they may be anything."""
        if self.criterion.classifies or not self.criterion.own:
            return True
        inputs, targets = self.rows(most=256)
        outputs, wanted = self._scored(torch.zeros(self.network.size), inputs, targets)[0]
        if outputs.numel() != wanted.numel():
            return False
        right = wanted.view_as(outputs)
        step = right.std() / 4
        others = [right + step, right - step, right + (right - right.mean(0)) / 4]
        try:
            least = self.criterion.loss(right, wanted)
            return all(least <= self.criterion.loss(other, wanted) for other in others)
        except RuntimeError:  # it takes only probabilities, which a taught label need not be
            return False

    def _scored(
        self, weights: Tensor, inputs: Tensor, targets: Tensor
    ) -> list[tuple[Tensor, Tensor]]:
        outputs = list(self.network.scores(weights, inputs))
        wanted = self.wanted(targets).split([len(batch) for batch in outputs])
        return list(zip(outputs, wanted, strict=True))


def _row_shape(data: xr.Dataset, role: str) -> list[int]:
    return json.loads(data.attrs.get(f"{role}_shape", f"[{data.sizes[role]}]"))


def _own_network(
    data: xr.Dataset,
    model: Call,
    architecture: Architecture,
    criterion: Criterion,
    device: torch.device,
) -> OwnNetwork:
    whole = bool(data.attrs.get("whole_inputs"))
    shape = _row_shape(data, "input")
    recipe = Recipe(model, architecture.arguments, shape, whole, criterion.classifies)
    recipe.require_fresh_modules()
    network = OwnNetwork(recipe, recipe.build(0, device), criterion, device, 0)
    rows = np.resize(data["inputs"].values[:_TRIED_ROWS], (_TRIED_ROWS, data.sizes["input"]))
    (outputs,) = network.scores(network.flat.vector(), torch.tensor(rows))
    if not outputs.isfinite().all():
        raise LeewayError(f"Before any training, the outputs of {model} are not finite.")
    class_dim = _class_dim(list(outputs.shape), data, criterion, model)
    width = math.prod(outputs.shape[1:])
    with DropoutCalls() as calls:
        network.under_masks(network.flat.vector().cpu().numpy(), rows, seed=0, rate=0, masks=1)
    recipe = replace(recipe, fixed_dropout=calls.highest)
    criterion = replace(criterion, class_dim=class_dim)
    return OwnNetwork(recipe, recipe.build(0, device), criterion, device, width)


def _class_dim(found: list[int], data: xr.Dataset, criterion: Criterion, model: Call) -> int:
    """Where the classes lie in outputs of this shape, if it suits the targets at all."""
    shape, form = [_TRIED_ROWS, *_row_shape(data, "output")], data.attrs["form"]
    if form == "classes":
        if found == [_TRIED_ROWS, data.sizes["output"]]:
            return 1
        needed = f"({_TRIED_ROWS}, {data.sizes['output']}), a logit for each class in the data"
    elif form == "sequences":
        classes = int(max(data[name].max() for name in ("outputs", "test_outputs"))) + 1
        for dim in len(found) - 1, 1:
            if found[:dim] + found[dim + 1 :] == shape and found[dim] >= classes:
                return dim
        needed = f"{(*shape, classes)}, a logit for each class at each position"
    else:
        alike = [size for size in found if size > 1] == [size for size in shape if size > 1]
        if alike or (criterion.own and found[:1] == shape[:1]):
            return 1
        needed = f"{tuple(shape)}, as the outputs are"
    advice = " For your loss to get other targets than classes, return them as floats."
    raise LeewayError(
        f"For {_TRIED_ROWS} rows, the module from {model} returns the shape {tuple(found)}. It"
        f" should be {needed}.{advice if criterion.own and criterion.classifies else ''}"
    )
