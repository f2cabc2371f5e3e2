"""Matching the hidden units of one pair of networks, where groups of layers share one order."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

Layers = Sequence[tuple[np.ndarray, np.ndarray]]  # an (output, input) matrix and its bias
Order = list[np.ndarray]  # for every layer of units, the inputs and outputs among them

_WIDEST_TRIED_WHOLE = 6


def match_tied(a: Layers, b: Layers, groups: Sequence[tuple[int, ...]]) -> Order:
    """Orders of b's hidden layers that bring it close to a. Layers in no group stay as they are."""
    tied = [[hidden + 1 for hidden in group] for group in groups]
    as_is = [np.arange(a[0][0].shape[1]), *(np.arange(len(bias)) for _, bias in a)]

    # From the inputs on, each group is first matched by its links to what is already in place.
    forward, unplaced = as_is, {layer for group in tied for layer in group}
    for group in tied:
        forward = _with(forward, group, _assigned(a, b, forward, group, unplaced))
        unplaced -= set(group)

    ends = [_improved(a, b, start, tied) for start in (as_is, forward)]
    return max(ends, key=lambda order: _overlap(a, b, order))[1:-1]


def _improved(a: Layers, b: Layers, order: Order, tied: list[list[int]]) -> Order:
    """One group at a time takes a better order, until none is found."""
    best, gained = _overlap(a, b, order), True
    while gained:
        gained = False
        for group in tied:
            width = len(order[group[0]])
            candidates = [_assigned(a, b, order, group, set())]
            # A group that is linked to itself is no assignment problem, so that was only a guess.
            if len(group) > 1 and width <= _WIDEST_TRIED_WHOLE:
                candidates = list(map(np.array, permutations(range(width))))
            for units in candidates:
                changed = _with(order, group, units)
                if (overlap := _overlap(a, b, changed)) > best + 1e-12 * abs(best):
                    order, best, gained = changed, overlap, True
    return order


def _assigned(
    a: Layers, b: Layers, order: Order, group: list[int], ignored: set[int]
) -> np.ndarray:
    """The group's best order if its neighbours keep theirs. Ignored layers do not count."""
    score = np.zeros((len(order[group[0]]),) * 2)
    for layer in group:
        (into_a, bias_a), (into_b, bias_b) = a[layer - 1], b[layer - 1]
        score += np.outer(bias_a, bias_b)
        if layer - 1 not in ignored:
            score += into_a @ into_b[:, order[layer - 1]].T
        if layer + 1 not in ignored:
            score += a[layer][0].T @ b[layer][0][order[layer + 1]]
    return linear_sum_assignment(score, maximize=True)[1]


def _with(order: Order, group: list[int], units: np.ndarray) -> Order:
    return [units if layer in group else own for layer, own in enumerate(order)]


def _overlap(a: Layers, b: Layers, order: Order) -> float:
    """The inner product of the weights, which rises as their distance falls."""
    return sum(
        np.vdot(matrix_a, matrix_b[outputs][:, inputs]) + bias_a @ bias_b[outputs]
        for (matrix_a, bias_a), (matrix_b, bias_b), inputs, outputs in zip(
            a, b, order[:-1], order[1:], strict=True
        )
    )
