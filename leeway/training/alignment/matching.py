"""Weight matching (Ainsworth et al. 2023) for any groups: one at a time takes its best order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from leeway.training.alignment import chains
from leeway.training.alignment.assignment import assign
from leeway.training.alignment.groups import Group, Move, Place

Weights = dict[str, np.ndarray]

_WIDEST_TRIED_WHOLE, _MOST_WEIGHTS_TRIED_WHOLE = 6, 1000
_TOO_LARGE = 1e12  # for float32 to hold sums of products, as after a run blows up
_CLOSE = 1e-4  # of the squared norm: here float32 can no longer tell similar units apart


def match(a: Weights, b: Weights, groups: Sequence[Group], refine: bool = True) -> list[Move]:
    """The moves that bring b close to a. Without `refine`, one pass from the inputs on."""
    if chain := _as_chain(a, groups):
        first, second = (_layers(weights, chain) for weights in (a, b))
        order = chains.match_incoming(first, second)
        order = chains.match_whole(first, second, order) if refine else order
        return list(zip(groups, (units[0] for units in order if units.size > 1), strict=True))

    largest = max((np.abs(each).max(initial=0) for each in (*a.values(), *b.values())), default=0)
    matching = _Matching(a, b, groups, np.float32 if largest < _TOO_LARGE else np.float64)
    as_they_are = matching.gap()
    if as_they_are == 0:
        return []
    matching.follow_the_inputs()
    if not refine:
        return matching.moves
    if matching.gap() >= as_they_are:
        matching.undo(len(matching.moves))
    matching.settle()
    if 0 < matching.gap() < _CLOSE * sum(np.vdot(each, each) for each in matching.a.values()):
        rough, matching = matching.moves, _Matching(a, b, groups, np.float64)
        matching.make(rough)
        matching.settle()
    return matching.moves


class _Matching:
    """A copy of b that is moved towards a."""

    def __init__(self, a: Weights, b: Weights, groups: Sequence[Group], dtype: type) -> None:
        self.places = {group: [p for p in group.places if p.name in a] for group in groups}
        self.names = {group: {p.name for p in places} for group, places in self.places.items()}
        movable = [name for name in a if any(name in names for names in self.names.values())]
        self.a: Weights = {name: a[name].astype(dtype, copy=False) for name in movable}
        self.b: Weights = {name: b[name].astype(dtype) for name in movable}
        self.moves: list[Move] = []
        self._gaps: dict[str, float] = {}

    def gap(self) -> float:
        """The squared distance."""
        for name in self.a.keys() - self._gaps.keys():
            difference = self.a[name] - self.b[name]
            self._gaps[name] = float(np.vdot(difference, difference))
        return sum(self._gaps[name] for name in self.a)

    def make(self, moves: list[Move]) -> None:
        for group, units in moves:
            self._permute(group, units)
        self.moves += moves

    def undo(self, count: int) -> None:
        for _ in range(count):
            group, units = self.moves.pop()
            self._permute(group, units.argsort())

    def follow_the_inputs(self) -> None:
        """Match each group once, by the weights whose other dimensions are already in place."""
        waiting = list(self.places)
        unplaced = Counter((p.name, p.dim) for group in waiting for p in self.places[group])

        def is_sure(place: Place) -> bool:
            others = (dim for dim in range(self.a[place.name].ndim) if dim != place.dim)
            return not any(unplaced[place.name, dim] for dim in others)

        def is_ready(group: Group) -> bool:
            return any(self.a[p.name].ndim > 1 and is_sure(p) for p in self.places[group])

        while waiting:
            if group := next(filter(is_ready, waiting), None):
                sure = {p.name for p in self.places[group] if is_sure(p)}
                moves = self._best(group, sure)
            else:  # a unit's sorted weights are the same in whatever order its neighbours are
                group = waiting[0]
                a, b = (np.sort(self._rows(w, group, self.names[group])) for w in (self.a, self.b))
                moves = [(group, assign(a @ b.T))]
            self.make(moves)
            for done, _ in moves:
                if done in waiting:
                    waiting.remove(done)
                    unplaced.subtract((p.name, p.dim) for p in self.places[done])

    def settle(self) -> None:
        """Go over the groups until no move brings the weights closer."""
        unsettled = set(self.places)
        while unsettled and self.gap():
            for group in filter(unsettled.__contains__, self.places):
                unsettled.remove(group)
                if sum(map(self._gains, self._candidates(group))):
                    touched = self.names[group]
                    unsettled |= {other for other, names in self.names.items() if names & touched}
                    if not group.inside and not self._is_linked_to_itself(group):
                        unsettled.remove(group)

    def _gains(self, moves: list[Move]) -> bool:
        """Make the moves, and keep them if they help."""
        moves = [(group, units) for group, units in moves if (np.diff(units) != 1).any()]
        before = self.gap()
        self.make(moves)
        if self.gap() < before:
            return True
        self.undo(len(moves))
        return False

    def _candidates(self, group: Group) -> Iterator[list[Move]]:
        yield self._best(group, self.names[group])
        # On both sides of a matrix a group is no assignment problem, so that was only a guess.
        if (
            group.size <= _WIDEST_TRIED_WHOLE
            and self._is_linked_to_itself(group)
            and sum(self.a[name].size for name in self.names[group]) <= _MOST_WEIGHTS_TRIED_WHOLE
        ):
            yield from ([(group, np.array(units))] for units in permutations(range(group.size)))

    def _best(self, group: Group, names: set[str]) -> list[Move]:
        """Its best order by these tensors. A pair of heads counts at its own units' best."""
        score = self._rows(self.a, group, names) @ self._rows(self.b, group, names).T
        inner_orders = []
        for heads in group.inside:
            a, b = (np.stack([self._rows(w, h, names) for h in heads]) for w in (self.a, self.b))
            within = a[:, None] @ b.mT  # (a's head, b's head, a's unit, b's unit)
            orders = assign(within)
            score += np.take_along_axis(within, orders[..., None], 3).sum((2, 3))
            score -= within.trace(axis1=2, axis2=3)
            inner_orders.append(orders)
        best = assign(score)
        return [(group, best)] + [
            (head, orders[own, best[own]])
            for heads, orders in zip(group.inside, inner_orders, strict=True)
            for own, head in enumerate(heads)
        ]

    def _rows(self, weights: Weights, group: Group, names: set[str]) -> np.ndarray:
        """(unit, any): each unit's weights in these tensors."""
        rows = [
            weights[place.name].swapaxes(0, place.dim)[place.positions].reshape(group.size, -1)
            for place in self.places[group]
            if place.name in names
        ]
        return np.concatenate(rows, 1) if rows else np.zeros((group.size, 0))

    def _permute(self, group: Group, units: np.ndarray) -> None:
        for place in self.places[group]:
            along = self.b[place.name].swapaxes(0, place.dim)
            along[place.positions] = along[place.positions[units]]
            self._gaps.pop(place.name, None)

    def _is_linked_to_itself(self, group: Group) -> bool:
        return len({(p.name, p.dim) for p in self.places[group]}) > len(self.names[group])


def _as_chain(weights: Weights, groups: Sequence[Group]) -> list[tuple[str, str | None]]:
    """Each layer's matrix and bias, if the groups are just the hidden layers of a perceptron."""
    chain: list[tuple[str, str | None]] = []
    for group in groups:
        places = [place for place in group.places if place.name in weights]
        roles = {(weights[place.name].ndim, place.dim): place.name for place in places}
        whole = all(weights[place.name].shape[place.dim] == group.size for place in places)
        if not whole or len(roles) < len(places) or roles.keys() - {(1, 0)} != {(2, 0), (2, 1)}:
            return []
        into, out_of = roles[2, 0], roles[2, 1]
        if chain and chain[-1][0] == into:
            chain.pop()
        elif chain and not len(weights[chain[-1][0]]) == weights[into].shape[1] == 1:
            return []  # only a layer of one unit, which is no group, may lie between two
        chain += [(into, roles.get((1, 0))), (out_of, None)]
    return chain if len(dict(chain)) == len(chain) else []


def _layers(weights: Weights, chain: list[tuple[str, str | None]]) -> chains.Layers:
    layers = []
    for matrix, bias in chain:
        biases = weights[bias] if bias else np.zeros(len(weights[matrix]))
        layers.append((weights[matrix][None].astype(float), biases[None].astype(float)))
    return layers
