"""Matching the hidden units of plain chains of layers, for many pairs at once.

An order has a (pair, unit) array for each hidden layer: b's unit order[p, i] goes with a's unit i.
Permuting keeps norms, so the closest match is the one with the largest inner product.
"""

from functools import cache
from itertools import permutations

import numpy as np

from leeway.compute.kernels.cpu import inline, kernel
from leeway.training.alignment.assignment import assign

Layers = list[tuple[np.ndarray, np.ndarray]]  # a (pair, output, input) matrix and its bias
Order = list[np.ndarray]

_WIDEST_EXACT = 5


def reordered(layers: Layers, order: Order) -> Layers:
    """The same functions, with their hidden units in another order."""
    result = []
    for (matrix, bias), inputs, outputs in zip(layers, [None, *order], [*order, None], strict=True):
        result.append((_rows(_columns(matrix, inputs), outputs), _rows(bias, outputs)))
    return result


def squared_gaps(a: Layers, b: Layers) -> np.ndarray:
    """(pair, layer) squared Euclidean distances."""
    gaps = [
        np.square(matrix - other).sum((1, 2)) + np.square(bias - other_bias).sum(1)
        for (matrix, bias), (other, other_bias) in zip(a, b, strict=True)
    ]
    return np.stack(gaps, 1)


def match_incoming(a: Layers, b: Layers) -> Order:
    """Layer by layer, the best match of incoming weights and bias."""
    order: Order = []
    for layer in range(len(a) - 1):
        order.append(assign(_incoming(a, b, layer, order[-1] if order else None)))
    return order


def match_whole(a: Layers, b: Layers, incoming: Order) -> Order:
    """The order that brings b closest to a: exact for narrow networks, else a local optimum."""
    if max(units.shape[1] for units in incoming) <= _WIDEST_EXACT:
        return _search(a, b)
    as_is = squared_gaps(a, b).sum(1) <= squared_gaps(a, reordered(b, incoming)).sum(1)
    start = [np.where(as_is[:, None], np.arange(units.shape[1]), units) for units in incoming]
    return _match_weights(a, b, start)


def _match_weights(a: Layers, b: Layers, order: Order) -> Order:
    """Weight matching (Ainsworth et al. 2023): improve one layer at a time, until none gains."""
    depth = len(order)
    unsettled = np.ones((depth, len(order[0])), bool)
    prices = [np.zeros(units.shape) for units in order]
    while unsettled.any():
        for layer in range(depth):
            pairs = np.flatnonzero(unsettled[layer])
            near_a, near_b = (
                [(m[pairs], v[pairs]) for m, v in net[layer : layer + 2]] for net in (a, b)
            )
            below = order[layer - 1][pairs] if layer > 0 else None
            above = order[layer + 1][pairs] if layer + 1 < depth else None
            score = _incoming(near_a, near_b, 0, below) + near_a[1][0].mT @ _rows(
                near_b[1][0], above
            )

            own_prices = prices[layer][pairs]
            best = assign(score, own_prices)
            prices[layer][pairs] = own_prices
            # The margin keeps rounding from passing off ties as gains, for ever.
            total = _total(score, order[layer][pairs])
            gained = _total(score, best) > total + 1e-12 * np.abs(total)
            order[layer][pairs[gained]] = best[gained]
            unsettled[max(layer - 1, 0) : layer + 2, pairs[gained]] = True
            unsettled[layer] = False
    return order


def _search(a: Layers, b: Layers) -> Order:
    """Every permutation of every layer, by dynamic programming along the chain of layers."""
    count, depth = len(a[0][0]), len(a) - 1
    widths = [bias.shape[1] for _, bias in a[:-1]]
    # What each match of two units earns whatever the other layers do.
    own = [_incoming(a, b, 0, None)] + [_outer(a[k][1], b[k][1]) for k in range(1, depth)]
    own[-1] = own[-1] + a[-1][0].mT @ b[-1][0]
    earned = [score.reshape(count, -1) @ _matches(len(score[0])).T for score in own]

    best, choices = earned[0], []
    for layer in range(1, depth):
        totals, choice = earned[layer].copy(), np.empty(earned[layer].shape, np.int64)
        matrices = (np.ascontiguousarray(net[layer][0]) for net in (a, b))
        _link(totals, choice, best, *matrices, *map(_permutations, widths[layer - 1 : layer + 1]))
        best = totals
        choices.append(choice)

    path = [best.argmax(1)]
    for choice in reversed(choices):
        path.insert(0, choice[np.arange(count), path[0]])
    return [_permutations(width)[index] for width, index in zip(widths, path, strict=True)]


@kernel
def _link(
    totals: np.ndarray,
    choice: np.ndarray,
    so_far: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    below: np.ndarray,
    here: np.ndarray,
) -> None:
    """For each permutation of a layer, choose the best of the one below, and add its earnings."""
    units, sources = a.shape[1:]
    # Innermost loops run over this layer's permutations, so that they vectorise.
    moved, links = np.empty((units, sources, len(here))), np.empty((sources, sources, len(here)))
    best, total = np.empty(len(here)), np.empty(len(here))
    for pair in range(len(a)):
        for unit, source in np.ndindex(units, sources):
            for at in range(len(here)):
                moved[unit, source, at] = b[pair, here[at, unit], source]
        links[:] = 0
        for unit, source, other in np.ndindex(units, sources, sources):
            _add_scaled(links[source, other], a[pair, unit, source], moved[unit, other])
        best[:], chosen = -np.inf, choice[pair]
        for candidate in range(len(below)):
            total[:] = so_far[pair, candidate]
            for source in range(sources):
                _add_scaled(total, 1.0, links[source, below[candidate, source]])
            for at in range(len(here)):
                chosen[at] = candidate if total[at] > best[at] else chosen[at]
                best[at] = total[at] if total[at] > best[at] else best[at]
        _add_scaled(totals[pair], 1.0, best)


@inline
def _add_scaled(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for at in range(len(total)):
        total[at] += factor * values[at]


@cache
def _permutations(width: int) -> np.ndarray:
    return np.array(list(permutations(range(width))))


@cache
def _matches(width: int) -> np.ndarray:
    """Every permutation matrix, flattened into a row."""
    return np.eye(width)[_permutations(width)].reshape(-1, width * width)


def _incoming(a: Layers, b: Layers, layer: int, below: np.ndarray | None) -> np.ndarray:
    """(pair, a's unit, b's unit) inner products of incoming weights and bias."""
    return a[layer][0] @ _columns(b[layer][0], below).mT + _outer(a[layer][1], b[layer][1])


def _total(score: np.ndarray, order: np.ndarray) -> np.ndarray:
    return np.take_along_axis(score, order[..., None], 2).sum((1, 2))


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[:, :, None] * b[:, None, :]


def _rows(array: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    return array if order is None else array[np.arange(len(array))[:, None], order]


def _columns(matrix: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    return _rows(matrix.mT, order).mT
