"""Removing ReLU's freedom to scale a unit's incoming weights up and its outgoing ones down.

As torch lays them out, a unit's incoming weights lie along a tensor's dimension 0, and its outgoing
ones along dimension 1.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from leeway.training.alignment.groups import Group, Place
from leeway.training.models.perceptron import Perceptron

Weights = dict[str, np.ndarray]  # with a first dimension of members
Rescale = Callable[[Weights, Sequence[Group]], None]

_MOST_SWEEPS = 500


def balanced(network: Perceptron, weights: np.ndarray) -> np.ndarray:
    """The (member, weight) perceptrons with the same functions and the least norm."""
    weights = weights.astype(np.float64)
    tensors: Weights = {}
    for depth, (matrix, bias) in enumerate(network.layers(weights)):
        tensors |= {f"matrix {depth}": matrix, f"bias {depth}": bias}
    groups = []
    for depth, size in enumerate(network.hidden):
        sides = (f"matrix {depth}", 0), (f"bias {depth}", 0), (f"matrix {depth + 1}", 1)
        groups.append(Group([Place(*side, np.arange(size)[:, None]) for side in sides]))
    balance(tensors, groups)
    return weights


def balance(weights: Weights, groups: Sequence[Group]) -> None:
    """In place, give each unit's incoming and outgoing weights equal length: the least norm.

    A unit that lacks either does nothing, and becomes all zeros.
    """
    names = {place.name for group in groups for place in group.places}
    squares = {name: _summed_squares(weights[name]) for name in names}
    # What each row and each column of those squares has been multiplied by.
    factors = {name: [np.ones((len(s), n)) for n in s.shape[1:]] for name, s in squares.items()}

    def length(group: Group, dim: int) -> np.ndarray:
        """(member, unit) squared lengths, of the incoming or the outgoing weights."""
        total = 0
        for place in (place for place in group.places if place.dim == dim):
            own, other = factors[place.name][dim], factors[place.name][1 - dim]
            matrix = squares[place.name].mT if dim else squares[place.name]
            total += (own * (matrix @ other[..., None])[..., 0])[:, place.positions].sum(-1)
        return np.asarray(total)

    going = np.ones(len(next(iter(weights.values()))), bool)
    for _ in range(_MOST_SWEEPS):
        changed = np.zeros_like(going)
        for group in groups:
            into, out_of = length(group, 0), length(group, 1)
            used = (into > 0) & (out_of > 0)
            ratio = np.divide(out_of, into, out=np.ones_like(into), where=used & going[:, None])
            by_side = used * ratio**0.5, used / ratio**0.5
            for place in group.places:
                factors[place.name][place.dim][:, place.positions] *= by_side[place.dim][..., None]
            changed |= ((np.abs(ratio - 1) > 4e-9) | (~used & (into + out_of > 0))).any(1)
        going &= changed
        if not going.any():
            break
    for name, (rows, columns) in factors.items():
        scales = np.sqrt(rows[:, :, None] * columns[:, None, :])
        weights[name] *= scales.reshape(weights[name].shape[:3] + (1,) * (weights[name].ndim - 3))


def unbalance(weights: Weights, groups: Sequence[Group]) -> None:
    """In place, rescale so far that an activation which is only linear near 0 shows it."""
    for group in groups:
        factors = np.resize([1024, 1 / 32, 32], group.size)
        for place in group.places:
            along = np.moveaxis(weights[place.name], 1 + place.dim, -1)
            along[..., place.positions] *= factors[:, None] ** (-1 if place.dim else 1)


def candidates(
    groups: Sequence[Group], layers: Sequence[Sequence[str]], weights: Mapping[str, np.ndarray]
) -> Iterator[Group]:
    """Units that have incoming and outgoing weights, in different tensors."""
    proposed = [[place for place in group.places if place.name in weights] for group in groups]
    # A layer of one unit has no order, and so is in no group.
    for into, out_of in pairwise(layers):
        sides = [(name, 0) for name in into] + [(n, 1) for n in out_of if weights[n].ndim > 1]
        if all(weights[name].shape[dim : dim + 1] == (1,) for name, dim in sides):
            proposed.append([Place(*side, np.zeros((1, 1), int)) for side in sides])
    for places in proposed:
        into_names, out_names = ({p.name for p in places if p.dim == dim} for dim in (0, 1))
        if {place.dim for place in places} == {0, 1} and into_names.isdisjoint(out_names):
            yield Group(places)


def _summed_squares(tensor: np.ndarray) -> np.ndarray:
    """(member, row, column), summed over a kernel. A bias is one column."""
    columns = tensor.shape[2] if tensor.ndim > 2 else 1
    return np.square(tensor, dtype=float).reshape(*tensor.shape[:2], columns, -1).sum(-1)
