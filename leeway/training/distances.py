"""Distances between pairs of networks of one shape."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from leeway.errors import LeewayError
from leeway.kernels.cpu import kernel, spread
from leeway.training import alignment
from leeway.training.alignment import Layers, Order
from leeway.training.model import Perceptron, sample_rows
from leeway.training.modules import as_module
from leeway.training.rescaling import balanced
from leeway.user_code import Call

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


def relative(pairs: Pairs) -> Distance:
    """`aligned` without the freedom to rescale units, over the pair's mean norm."""
    if pairs.network.scale_free:
        pairs = replace(pairs, weights=balanced(pairs.network, pairs.weights))
    layers = pairs.network.layers(pairs.weights.astype(np.float64))
    squares = np.stack([np.square(m).sum((1, 2)) + np.square(b).sum(1) for m, b in layers], 1)
    tiny = np.finfo(float).tiny  # two networks of zeros are 0 apart
    whole, by_layer = (
        gaps / np.maximum(norms[pairs.members].mean(1), tiny)
        for gaps, norms in zip(aligned(pairs), _euclidean([squares]), strict=True)
    )
    return whole, by_layer


def function(pairs: Pairs) -> Distance:
    """Root mean square differences: of the outputs, and in hidden layers of aligned units."""
    network, count = pairs.network, len(pairs.members)
    order = [*pairs.best_order, np.tile(np.arange(network.widths[-1]), (count, 1))]
    squares = np.zeros((len(order), count))
    # A group at a time, so that its members' activity may stay in the cache.
    for part in _sharing_members(pairs.members):
        used, members = np.unique(pairs.members[part], return_inverse=True)
        for inputs in pairs.inputs.split(network.rows_at_once(pairs.inputs.device)):
            layers = zip(
                *(network.activity(torch.tensor(w), inputs) for w in pairs.weights[used]),
                strict=True,
            )
            for total, units, layer in zip(squares, order, layers, strict=True):
                activity, gaps = torch.stack([values.mT for values in layer]), np.zeros(len(part))
                spread(_add_squared_gaps, len(part), gaps, activity, members, units[part])
                total[part] += gaps
    by_layer = np.sqrt(squares.T / (len(pairs.inputs) * np.array(network.widths[1:])))
    return by_layer[:, -1], by_layer


def cka(pairs: Pairs) -> Distance:
    """One minus linear CKA, averaged over hidden layers. NaN with fewer than three rows.

    A layer that never varies is 0 from another such, and 1 from any other.
    """
    inputs = pairs.inputs[sample_rows(len(pairs.inputs))]
    by_layer = np.full((len(pairs.members), len(pairs.network.widths) - 1), np.nan)
    if len(inputs) >= 3:
        members = [pairs.network.activity(torch.tensor(w), inputs) for w in pairs.weights]
        for gaps, layer in zip(by_layer.T, zip(*members, strict=True), strict=True):
            # Taking off a row first makes a constant unit exactly 0.
            centred = [(values.double() - values[:1]).mT.contiguous() for values in layer]
            centred = [values - values.mean(1, keepdim=True) for values in centred]
            own = np.array([_overlap(values, values) for values in centred])[pairs.members]
            shared = np.array([_overlap(centred[a], centred[b]) for a, b in pairs.members])
            similar = (own == 0).all(1).astype(float)
            np.divide(shared, np.sqrt(own.prod(1)), out=similar, where=(own > 0).all(1))
            gaps[:] = (1 - similar).clip(min=0)
    return by_layer[:, :-1].mean(1), by_layer


def barrier(pairs: Pairs) -> Distance:
    """The most that the loss rises above the line between its ends, from a to the aligned b."""
    rows = sample_rows(len(pairs.inputs))
    inputs, targets = pairs.inputs[rows], pairs.targets[rows]
    along, rises = np.linspace(0, 1, 9)[:, None], []
    for part, a, b in pairs.chunks():
        b = alignment.reordered(b, [units[part] for units in pairs.best_order])
        starts, ends = (
            np.hstack([v.reshape(len(v), -1) for layer in net for v in layer]) for net in (a, b)
        )
        for start, end in zip(starts, ends, strict=True):
            path = torch.from_numpy(start + along * (end - start)).to(inputs.dtype)
            loss = pairs.network.loss(path, inputs, targets).double().numpy()
            rise = loss - (loss[0] + along[:, 0] * (loss[-1] - loss[0]))
            rises.append(rise[:-1].max())
    return _whole_only(pairs, rises)


def user_metric(call: Call) -> Callable[[Pairs], Distance]:
    """The user's fn(a, b) of two modules. It also gets the held-out `inputs` if it names them."""
    measure = call.load()
    wants_inputs = "inputs" in inspect.signature(measure).parameters

    def as_number(value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError) as error:
            raise LeewayError(
                f"The metric {call} must return one number, not {value!r}."
            ) from error

    @torch.no_grad()
    def metric(pairs: Pairs) -> Distance:
        modules = [as_module(pairs.network, weights) for weights in pairs.weights]
        extra = {"inputs": pairs.inputs} if wants_inputs else {}
        return _whole_only(
            pairs, [as_number(measure(modules[a], modules[b], **extra)) for a, b in pairs.members]
        )

    return metric


METRICS: dict[str, Callable[[Pairs], Distance]] = {
    "raw": raw,
    "sorted": sorted_weights,
    "hungarian": hungarian,
    "aligned": aligned,
    "relative": relative,
    "function": function,
    "cka": cka,
    "barrier": barrier,
}
COSTLY = {cka, barrier}


def _sharing_members(members: np.ndarray) -> list[np.ndarray]:
    """The pairs in groups that have no member in common, such as each main run's twins."""
    size = members.max() + 1
    links = coo_array((np.ones(len(members)), members.T), (size, size))
    group = connected_components(links, directed=False)[1][members[:, 0]]
    return [np.flatnonzero(group == each) for each in np.unique(group)]


def _overlap(a: Tensor, b: Tensor) -> float:
    return (a @ b.T).square().sum().item()


def _whole_only(pairs: Pairs, values: list[float]) -> Distance:
    return np.array(values), np.full((len(values), len(pairs.network.widths) - 1), np.nan)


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
