"""Pairs of any module, which are matched and measured one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from leeway.training.alignment.cka import hidden_cka_gaps
from leeway.training.alignment.groups import Order, reordered
from leeway.training.alignment.inputs import count_rows, some_rows
from leeway.training.alignment.model import Model, State
from leeway.training.alignment.path import Path, along_path
from leeway.training.alignment.states import copied
from leeway.training.alignment.symmetry import Symmetry
from leeway.training.measures.pairs import PATH_POINTS, Matching, Pairs
from leeway.training.models.criterion import Criterion
from leeway.training.models.perceptron import SAMPLED_ROWS, sample_rows


@dataclass(eq=False)
class ModulePairs(Pairs):
    model: Model
    states: Sequence[State]
    members: np.ndarray
    inputs: Any
    targets: Any
    criterion: Criterion
    symmetry: Symmetry | None = None  # found from the inputs when it is first needed
    statistics_from: Any = None  # rows for batch norm along a path; by default the inputs
    _orders: dict[Matching, list[Order]] = field(default_factory=dict, init=False)

    @property
    def layer_count(self) -> int:
        return len(self.model.layers)

    @property
    def permutable_share(self) -> float:
        return self._symmetry().share

    @cached_property
    def weights(self) -> np.ndarray:  # type: ignore[override]
        return np.stack([torch.cat([w.ravel() for w in own.values()]) for own in self._weights])

    def module(self, member: int) -> nn.Module:
        return copied(self.model.holding(self.states[member]))

    def balanced(self) -> Self:
        states = [self._symmetry().balanced(state) for state in self.states]
        return replace(self, states=states)

    def shuffled(self, seeds: list[int]) -> Self:
        states = list(map(self._symmetry().shuffled, self.states, seeds))
        return replace(self, states=states)

    def matrices(self) -> Iterator[tuple[int, np.ndarray]]:
        for depth, names in enumerate(self.model.layers):
            for name in (name for name in names if self._weights[0][name].ndim > 1):
                yield depth, np.stack([own[name].double().ravel() for own in self._weights])

    def squared_norms(self) -> np.ndarray:
        return np.array([self._by_layer(own) for own in self._weights])

    def squared_gaps(self, matching: Matching) -> np.ndarray:
        gaps = []
        for (a, b), order in zip(self.members, self._matched(matching), strict=True):
            first, second = self._weights[a], reordered(self._weights[b], order)
            gaps.append(self._by_layer({n: first[n].double() - second[n] for n in first}))
        return np.array(gaps)

    def activity_gaps(self) -> np.ndarray:
        answers = [self.criterion.answers(outputs) for outputs in self._outputs]
        gaps = np.full((len(self.members), self.layer_count), np.nan)
        squares = [(answers[a].double() - answers[b]).square().mean() for a, b in self.members]
        gaps[:, -1] = np.sqrt(squares)
        return gaps

    def cka_gaps(self) -> np.ndarray:
        inputs = some_rows(self.inputs, SAMPLED_ROWS)
        return hidden_cka_gaps(self.model, self.states, self.members, inputs)

    def guesses(self, member: int) -> np.ndarray:
        return self.criterion.guesses(self._outputs[member]).numpy()

    def path(self, matching: Matching) -> Path:
        inputs = some_rows(self.inputs, SAMPLED_ROWS)
        targets = self.targets[sample_rows(count_rows(self.inputs))]
        scores = self.criterion.loss, self.criterion.error if self.criterion.has_classes else None
        paths = [
            along_path(
                self.model,
                self.states[a],
                reordered(self.states[b], order),
                inputs,
                targets,
                *scores,
                self.statistics_from,
                PATH_POINTS,
            )
            for (a, b), order in zip(self.members, self._matched(matching), strict=True)
        ]
        return Path(*np.stack(paths, 1))

    @cached_property
    def _weights(self) -> list[State]:
        return [self.model.weights(state) for state in self.states]

    @cached_property
    def _outputs(self) -> list[Tensor]:
        return [self.model.outputs(state, self.inputs) for state in self.states]

    def _symmetry(self) -> Symmetry:
        self.symmetry = self.symmetry or Symmetry(self.model, self.inputs)
        return self.symmetry

    def _matched(self, matching: Matching) -> list[Order]:
        if matching == "none":
            return [{}] * len(self.members)
        if matching not in self._orders:
            self._orders[matching] = [
                self._symmetry().match(self.states[a], self.states[b], matching == "best")
                for a, b in self.members
            ]
        return self._orders[matching]

    def _by_layer(self, weights: State) -> list[float]:
        return [
            sum(float(weights[name].double().square().sum()) for name in names)
            for names in self.model.layers
        ]
