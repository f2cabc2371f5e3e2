"""Pairs of networks of one shape: what a metric is given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from torch import Tensor

from leeway.compute.streams import Stream
from leeway.training.measures import alignment
from leeway.training.measures.alignment import Layers, Order
from leeway.training.models.perceptron import Perceptron

Distance = tuple[np.ndarray, np.ndarray]  # (pair,) whole and (pair, layer) by layer


@dataclass(frozen=True)
class Pairs:
    """Networks, the pairs to compare, and the work that several metrics share."""

    network: Perceptron
    weights: np.ndarray  # (member, weight), all finite
    members: np.ndarray  # (pair, 2)
    inputs: Tensor  # held-out rows, for metrics on behaviour
    targets: Tensor

    def chunks(self) -> Iterator[tuple[slice, Layers, Layers]]:
        """Both networks of a few pairs at a time, so that the work stays in the cache."""
        size = min(256, max(1, 2**16 // self.network.size))
        for at in range(0, len(self.members), size):
            part = slice(at, at + size)
            a, b = self.weights[self.members[part].T].astype(np.float64)
            yield part, self.network.layers(a), self.network.layers(b)

    def shuffled(self, seeds: list[int]) -> Self:
        """The same functions, with each member's hidden units in an order that its seed draws."""
        order = [
            Stream(seeds, f"shuffle {depth}").uniform(width).argsort().numpy()
            for depth, width in enumerate(self.network.hidden)
        ]
        layers = alignment.reordered(self.network.layers(self.weights), order)
        parts = [part.reshape(len(seeds), -1) for layer in layers for part in layer]
        return replace(self, weights=np.hstack(parts))

    @cached_property
    def incoming_order(self) -> Order:
        return _joined([alignment.match_incoming(a, b) for _, a, b in self.chunks()])

    @cached_property
    def best_order(self) -> Order:
        return _joined(
            [
                alignment.match_whole(a, b, [units[part] for units in self.incoming_order])
                for part, a, b in self.chunks()
            ]
        )


def whole_only(pairs: Pairs, values: list[float]) -> Distance:
    return np.array(values), np.full((len(values), len(pairs.network.widths) - 1), np.nan)


def after_reordering(pairs: Pairs, order: Order) -> Distance:
    return euclidean(
        [
            alignment.squared_gaps(a, alignment.reordered(b, [units[part] for units in order]))
            for part, a, b in pairs.chunks()
        ]
    )


def euclidean(chunks: list[np.ndarray]) -> Distance:
    squares = np.concatenate(chunks)
    return np.sqrt(squares.sum(1)), np.sqrt(squares)


def _joined(orders: list[Order]) -> Order:
    return [np.concatenate(layer) for layer in zip(*orders, strict=True)]
