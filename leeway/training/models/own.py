"""The user's own model, with all that the study asks of a network."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

from leeway.compute.streams import CPU
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.alignment.inputs import rows_at_once
from leeway.training.alignment.states import state_of
from leeway.training.models.criterion import Criterion
from leeway.training.models.dropout import dropout_layers
from leeway.training.models.flat import FlatModule
from leeway.training.seeding import seed_for, seeded, starting_seed


@dataclass(frozen=True)
class Recipe:
    """How the user's module is made and fed. A dataset records it."""

    model: Call
    arguments: dict[str, Any]
    input_shape: list[int]  # of one row
    whole_inputs: bool  # such as tokens
    classifies: bool
    fixed_dropout: float = 0  # the highest rate that is not a layer's

    @classmethod
    def from_json(cls, text: str, model: Call) -> Self:
        return cls(**json.loads(text) | {"model": model})

    def to_json(self) -> str:
        fields = vars(self) | {"model": str(self.model)}
        return json.dumps({key: fields[key] for key in self.__dataclass_fields__}, sort_keys=True)

    def fed(self, rows: Tensor) -> Tensor:
        """Stored (row, input) values, as the module takes them."""
        rows = rows.view(-1, *self.input_shape)
        return rows.long() if self.whole_inputs else rows

    def build(self, seed: int, device: torch.device = CPU) -> FlatModule:
        """Made on the CPU, so that a GPU starts from the very same bits."""
        with blaming([self.model]), seeded(seed):
            if isinstance(self._make, nn.Module):
                raise LeewayError(
                    f"`model` is a {self.model} that is already built. Give its class, or a"
                    " function that builds one, so that each seed has its own."
                )
            module = self._make(**self.arguments)
            if not isinstance(module, nn.Module):
                raise LeewayError(
                    f"{self.model} must return a torch.nn.Module, not {type(module).__name__}."
                )
            module.to(CPU, torch.float32).eval()
            if any(map(nn.parameter.is_lazy, module.parameters())):
                module(self.fed(torch.zeros(2, *self.input_shape)))
            if not any(weight.requires_grad for weight in module.parameters()):
                raise LeewayError(f"The module from {self.model} has no parameters to learn.")
            return FlatModule(module.to(device), self.fixed_dropout)

    def require_fresh_modules(self) -> None:
        """Runs would otherwise overwrite the user's weights, and each other's starts."""
        modules = [self.build(seed).module for seed in (0, 1)]
        first, second = map(_changeable, modules)
        if shared := [name for place, name in first.items() if place in second]:
            raise LeewayError(
                f"Two modules from {self.model} share {shared[0]}. Build every layer inside the"
                " function, and take a copy.deepcopy of any that comes from outside."
            )

    @cached_property
    def _make(self) -> Callable[..., Any]:
        return self.model.load()


def _changeable(module: nn.Module) -> dict[int, str]:
    """The names of what a run may change, by where it lies in memory."""
    learning = {w.data_ptr(): name for name, w in module.named_parameters() if w.requires_grad}
    with_state = {
        id(part): name or "the whole module"
        for name, part in module.named_modules()
        if state_of(part) or dropout_layers(part)
    }
    return {place: name for place, name in (learning | with_state).items() if place}


@dataclass(frozen=True)
class OwnNetwork:
    """It takes and gives flat rows and vectors of weights, as a `Perceptron` does."""

    recipe: Recipe
    flat: FlatModule
    criterion: Criterion
    device: torch.device
    width: int  # of a row of answers

    @property
    def size(self) -> int:
        return self.flat.size

    @property
    def parameter_count(self) -> int:
        return self.flat.parameter_count

    @property
    def classifies(self) -> bool:
        return self.recipe.classifies

    def to_json(self) -> str:
        return self.recipe.to_json()

    def starts(self, seeds: list[int], purpose: str) -> Tensor:
        built = (self.recipe.build(starting_seed(seed, purpose)) for seed in seeds)
        return torch.stack([flat.vector() for flat in built]).to(self.device)

    def scores(self, weights: Tensor, inputs: Tensor) -> Iterator[Tensor]:
        """One network's outputs as the module gives them, a batch at a time, on the CPU."""
        self.flat.load(weights)
        self.flat.module.eval()
        return self._run(inputs, seed=0)

    def answers(
        self, weights: np.ndarray, inputs: np.ndarray, keep: int | None = None
    ) -> np.ndarray:
        """(..., row, output) for (..., weight), of the first `keep` outputs."""
        answers = np.full((*weights.shape[:-1], len(inputs), keep or self.width), np.nan, "f4")
        for member in np.ndindex(weights.shape[:-1]):
            if not np.isfinite(weights[member]).all():
                continue
            batches = self.scores(torch.tensor(weights[member]), torch.tensor(inputs))
            answers[member] = torch.cat([self.criterion.answers(b)[:, :keep] for b in batches])
        return answers

    def under_masks(
        self, weights: np.ndarray, inputs: np.ndarray, seed: int, rate: float, masks: int
    ) -> np.ndarray:
        """(row, output, mask) answers, with all as in training but the norms' statistics."""
        self.flat.load(torch.tensor(weights))
        self.flat.set_dropout(rate)
        self.flat.module.train()
        for part in self.flat.module.modules():
            if isinstance(part, _NormBase):
                part.eval()
        rows = torch.tensor(inputs)
        draws = (self._run(rows, seed_for(seed, "monte carlo", mask)) for mask in range(masks))
        answers = [torch.cat([self.criterion.answers(b) for b in batches]) for batches in draws]
        return torch.stack(answers, -1).numpy()

    def _run(self, inputs: Tensor, seed: int) -> Iterator[Tensor]:
        fed = self.recipe.fed(inputs)
        for index, batch in enumerate(fed.split(rows_at_once(fed))):
            drawing = seeded(seed_for(seed, index), self.device != CPU)
            with blaming([self.recipe.model]), drawing, torch.no_grad():
                outputs = self.flat(batch.to(self.device, copy=True)).cpu()
            yield outputs
