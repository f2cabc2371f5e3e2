"""Distances between pairs of networks of one shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from leeway.kernels.cpu import kernel, spread
from leeway.training import alignment
from leeway.training.alignment import Layers, Order
from leeway.training.model import Perceptron

Distance = tuple[np.ndarray, np.ndarray]  # (pair,) whole and (pair, layer) by layer


@dataclass(frozen=True)
class Pairs:
    """Networks, the pairs to compare, and the work that several metrics share."""

    network: Perceptron
    weights: np.ndarray  # (member, weight), all finite
    members: np.ndarray  # (pair, 2)
    inputs: Tensor  # held-out rows, for metrics on behaviour

    def chunks(self) -> Iterator[tuple[slice, Layers, Layers]]:
        """Both networks of a few pairs at a time, so that the work stays in the cache."""
        size = min(32, max(1, 2**16 // self.network.size))
        for at in range(0, len(self.members), size):
            part = slice(at, at + size)
            a, b = self.weights[self.members[part].T].astype(np.float64)
            yield part, self.network.layers(a), self.network.layers(b)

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


def raw(pairs: Pairs) -> Distance:
    return _euclidean([alignment.squared_gaps(a, b) for _, a, b in pairs.chunks()])


def sorted_weights(pairs: Pairs) -> Distance:
    gaps = []
    for matrix, _ in pairs.network.layers(pairs.weights.astype(np.float64)):
        ranked = np.sort(matrix.reshape(len(matrix), -1))
        gaps.append([np.square(ranked[a] - ranked[b]).sum() for a, b in pairs.members])
    return _euclidean([np.transpose(gaps)])


def hungarian(pairs: Pairs) -> Distance:
    return _after_reordering(pairs, pairs.incoming_order)


def aligned(pairs: Pairs) -> Distance:
    return _after_reordering(pairs, pairs.best_order)


def function(pairs: Pairs) -> Distance:
    """Root mean square differences: of the outputs, and in hidden layers of aligned units."""
    network, count = pairs.network, len(pairs.members)
    order = [*pairs.best_order, np.tile(np.arange(network.widths[-1]), (count, 1))]
    squares = np.zeros((len(order), count))
    members = [torch.tensor(weights) for weights in pairs.weights]
    for inputs in pairs.inputs.split(network.rows_at_once(pairs.inputs.device)):
        layers = zip(*(network.activity(weights, inputs) for weights in members), strict=True)
        for total, units, layer in zip(squares, order, layers, strict=True):
            activity = torch.stack([values.mT for values in layer])
            spread(_add_squared_gaps, count, total, activity, pairs.members, units)
    by_layer = np.sqrt(squares.T / (len(pairs.inputs) * np.array(network.widths[1:])))
    return by_layer[:, -1], by_layer


METRICS: dict[str, Callable[[Pairs], Distance]] = {
    "raw": raw,
    "sorted": sorted_weights,
    "hungarian": hungarian,
    "aligned": aligned,
    "function": function,
}


def _after_reordering(pairs: Pairs, order: Order) -> Distance:
    return _euclidean(
        [
            alignment.squared_gaps(a, alignment.reordered(b, [units[part] for units in order]))
            for part, a, b in pairs.chunks()
        ]
    )


def _euclidean(chunks: list[np.ndarray]) -> Distance:
    squares = np.concatenate(chunks)
    return np.sqrt(squares.sum(1)), np.sqrt(squares)


def _joined(orders: list[Order]) -> Order:
    return [np.concatenate(layer) for layer in zip(*orders, strict=True)]


@kernel
def _add_squared_gaps(
    first: int,
    last: int,
    totals: np.ndarray,
    activity: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
) -> None:
    for pair in range(first, last):
        a, b = activity[members[pair, 0]], activity[members[pair, 1]]
        for unit in range(len(a)):
            totals[pair] += _squared_gap(a[unit], b[order[pair, unit]])


@register_jitable(fastmath={"reassoc", "contract"})
def _squared_gap(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for index in range(len(a)):
        gap = np.float64(a[index] - b[index])
        total += gap * gap
    return total
