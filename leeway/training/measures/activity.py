"""Root mean square differences between perceptrons, in their outputs and their aligned units."""

import numpy as np
import torch
from numba.extending import register_jitable
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leeway.compute.kernels.cpu import kernel, spread
from leeway.training.models.perceptron import Perceptron


def activity_gaps(
    network: Perceptron,
    weights: np.ndarray,
    pairs: np.ndarray,
    hidden_order: list[np.ndarray],
    rows: torch.Tensor,
) -> np.ndarray:
    """(pair, layer), for (pair, 2) members of (member, weight) networks."""
    count = len(pairs)
    order = [*hidden_order, np.tile(np.arange(network.widths[-1]), (count, 1))]
    squares = np.zeros((len(order), count))
    # A group at a time, so that its members' activity may stay in the cache.
    for part in _sharing_members(pairs):
        used, members = np.unique(pairs[part], return_inverse=True)
        for inputs in rows.split(network.rows_at_once(rows.device)):
            layers = zip(
                *(network.activity(torch.tensor(w), inputs) for w in weights[used]),
                strict=True,
            )
            for total, units, layer in zip(squares, order, layers, strict=True):
                activity, gaps = torch.stack([values.mT for values in layer]), np.zeros(len(part))
                spread(_add_squared_gaps, len(part), gaps, activity, members, units[part])
                total[part] += gaps
    return np.sqrt(squares.T / (len(rows) * np.array(network.widths[1:])))


def _sharing_members(members: np.ndarray) -> list[np.ndarray]:
    """The pairs in groups that have no member in common, such as each main run's twins."""
    size = members.max() + 1
    links = coo_array((np.ones(len(members)), members.T), (size, size))
    group = connected_components(links, directed=False)[1][members[:, 0]]
    return [np.flatnonzero(group == each) for each in np.unique(group)]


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
