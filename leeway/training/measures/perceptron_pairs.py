"""Pairs of perceptrons, which are matched and measured many at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from leeway.compute.streams import Stream
from leeway.training.alignment import chains
from leeway.training.alignment.chains import Layers, Order
from leeway.training.alignment.cka import cka_gaps
from leeway.training.alignment.path import Path
from leeway.training.alignment.rescaling import balanced
from leeway.training.measures.activity import activity_gaps
from leeway.training.measures.pairs import PATH_POINTS, Matching, Pairs
from leeway.training.models.criterion import Criterion
from leeway.training.models.modules import as_module
from leeway.training.models.perceptron import Perceptron, sample_rows


@dataclass(frozen=True)
class PerceptronPairs(Pairs):
    network: Perceptron
    weights: np.ndarray
    members: np.ndarray
    inputs: Tensor
    targets: Tensor
    criterion: Criterion = Criterion()  # noqa: RUF009  # whether it classifies is the network's

    def __post_init__(self) -> None:
        own = replace(self.criterion, classifies=self.network.classifies)
        object.__setattr__(self, "criterion", own)

    @property
    def layer_count(self) -> int:
        return len(self.network.widths) - 1

    @property
    def permutable_share(self) -> float:
        return 1 - self.network.widths[-1] / self.network.size  # all but the outputs' biases

    def module(self, member: int) -> nn.Module:
        return as_module(self.network, self.weights[member])

    def balanced(self) -> Self:
        if not self.network.scale_free:
            return self
        return replace(self, weights=balanced(self.network, self.weights))

    def shuffled(self, seeds: list[int]) -> Self:
        order = [
            Stream(seeds, f"shuffle {depth}").uniform(width).argsort().numpy()
            for depth, width in enumerate(self.network.hidden)
        ]
        layers = chains.reordered(self.network.layers(self.weights), order)
        return replace(self, weights=_flattened(layers))

    def matrices(self) -> Iterator[tuple[int, np.ndarray]]:
        for depth, (matrix, _) in enumerate(self.network.layers(self.weights)):
            yield depth, matrix.reshape(len(matrix), -1)

    def squared_norms(self) -> np.ndarray:
        layers = self.network.layers(self.weights.astype(np.float64))
        return np.stack([np.square(m).sum((1, 2)) + np.square(b).sum(1) for m, b in layers], 1)

    def squared_gaps(self, matching: Matching) -> np.ndarray:
        return np.concatenate([chains.squared_gaps(a, b) for a, b in self._matched(matching)])

    def activity_gaps(self) -> np.ndarray:
        return activity_gaps(self.network, self.weights, self.members, self.best_order, self.inputs)

    def cka_gaps(self) -> np.ndarray:
        inputs = self.inputs[sample_rows(len(self.inputs))]
        members = [self.network.activity(torch.tensor(w), inputs)[:-1] for w in self.weights]
        return np.stack([cka_gaps(layer, self.members) for layer in zip(*members, strict=True)], 1)

    def guesses(self, member: int) -> np.ndarray:
        batches = self.network.scores(torch.tensor(self.weights[member]), self.inputs)
        return torch.cat([self.criterion.guesses(batch) for batch in batches]).numpy()

    def path(self, matching: Matching) -> Path:
        rows = sample_rows(len(self.inputs))
        # Rows run along memory, as they do in the network's own activity.
        inputs, targets = (each[rows].mT.contiguous().mT for each in (self.inputs, self.targets))
        at_once = max(self.network.rows_at_once(inputs.device) // len(inputs), 1)  # for the cache
        along, curves = np.linspace(0, 1, PATH_POINTS)[:, None], []
        for a, b in self._matched(matching):
            for start, end in zip(_flattened(a), _flattened(b), strict=True):
                points = torch.from_numpy(start + along * (end - start)).to(inputs.dtype)
                outputs = (self.network.logits(some, inputs) for some in points.split(at_once))
                curves.append(np.hstack([self._scored(each, targets) for each in outputs]))
        return Path(*np.stack(curves, 1))

    def _scored(self, outputs: Tensor, targets: Tensor) -> np.ndarray:
        """(2, point) losses and errors, from (point, row, output)."""
        criterion, scores = self.criterion, np.full((2, len(outputs)), np.nan)
        if criterion.own:
            scores[0] = [float(criterion.loss(each.contiguous(), targets)) for each in outputs]
        else:
            scores[0] = self.network.loss_of(outputs, targets)
        if criterion.has_classes:
            of_all = replace(criterion, class_dim=-1)
            wrong = of_all.guesses(outputs).numpy() != of_all.guesses(targets).numpy()
            scores[1] = np.count_nonzero(wrong, axis=(1, 2)[: wrong.ndim - 1]) / wrong[0].size
        return scores

    @cached_property
    def incoming_order(self) -> Order:
        return _joined([chains.match_incoming(a, b) for _, a, b in self._chunks()])

    @cached_property
    def best_order(self) -> Order:
        return _joined(
            [
                chains.match_whole(a, b, [units[part] for units in self.incoming_order])
                for part, a, b in self._chunks()
            ]
        )

    def _matched(self, matching: Matching) -> Iterator[tuple[Layers, Layers]]:
        for part, a, b in self._chunks():
            if matching != "none":
                order = self.best_order if matching == "best" else self.incoming_order
                b = chains.reordered(b, [units[part] for units in order])
            yield a, b

    def _chunks(self) -> Iterator[tuple[slice, Layers, Layers]]:
        """Both networks of a few pairs at a time, so that the work stays in the cache."""
        size = min(256, max(1, 2**16 // self.network.size))
        for at in range(0, len(self.members), size):
            part = slice(at, at + size)
            a, b = self.weights[self.members[part].T].astype(np.float64)
            yield part, self.network.layers(a), self.network.layers(b)


def _flattened(layers: Layers) -> np.ndarray:
    return np.hstack([part.reshape(len(part), -1) for layer in layers for part in layer])


def _joined(orders: list[Order]) -> Order:
    return [np.concatenate(layer) for layer in zip(*orders, strict=True)]
