"""Groups of units that may take any order, and where in a module's tensors they lie."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from leeway.training.alignment.axes import Axis, Fixed, Free, Grid, Row, current
from leeway.training.alignment.states import State

Order = dict[tuple[str, int], np.ndarray]  # for a tensor's name and dimension, its new positions


@dataclass(frozen=True, eq=False)
class Place:
    name: str
    dim: int
    positions: np.ndarray  # (unit, any): those along the dimension that belong to each unit


@dataclass(eq=False)
class Group:
    places: list[Place]
    # Where its units are heads: for each kind of unit inside them, every head's own group.
    inside: list[list["Group"]] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.places[0].positions)


Move = tuple[Group, np.ndarray]  # unit i becomes what unit order[i] was


def order_after(moves: Iterable[Move], sizes: Mapping[tuple[str, int], int]) -> Order:
    order: Order = {}
    for group, units in moves:
        for place in group.places:
            key = place.name, place.dim
            if key not in order:
                order[key] = np.arange(sizes[key])
            order[key][place.positions] = order[key][place.positions[units]]
    return order


def reordered(state: State, order: Order) -> State:
    """Tensors that do not move are shared with the state, which may hold only some of them."""
    state = dict(state)
    for (name, dim), positions in order.items():
        if name in state:
            index = torch.from_numpy(positions).to(state[name].device)
            state[name] = state[name].detach().index_select(dim, index)
    return state


@dataclass(frozen=True)
class _Use:
    """A free axis as one factor of a plain grid, which covers part of a tensor's dimension."""

    name: str
    dim: int
    around: tuple[Free | Fixed, ...]  # the factors outside it
    positions: np.ndarray  # with a dimension for each factor

    def place(self, heads: Sequence[Free | Fixed], head: tuple[int, ...]) -> Place:
        first = [*map(self.around.index, heads), len(self.around)]
        positions = np.moveaxis(self.positions, first, range(len(first)))[head]
        return Place(self.name, self.dim, positions.reshape(len(positions), -1))


def groups_in(axes: Mapping[str, Sequence[Axis]]) -> list[list[Group]]:
    """For each free axis its group, or if it only ever lies inside heads, a group for each head.

    That each head may have its own order is a guess, which fails where heads are mixed. The axis
    itself vouches only for their `merged` group.
    """
    uses: dict[Free, list[_Use]] = defaultdict(list)
    for name, own in axes.items():
        for dim, axis in enumerate(own):
            for factors, positions in _plain_grids(axis):
                for at, units in enumerate(factors):
                    if isinstance(units, Free):
                        uses[units].append(_Use(name, dim, factors[:at], positions))

    groups: dict[Free | Fixed, list[Group]] = {}
    for units, its_uses in uses.items():
        around = dict.fromkeys(its_uses[0].around)
        heads = [each for each in around if all(each in use.around for use in its_uses)]
        groups[units] = [
            Group([use.place(heads, head) for use in its_uses])
            for head in np.ndindex(*(each.size for each in heads))
        ]
        if len(heads) == 1 and len(outer := groups.get(heads[0], [])) == 1:
            outer[0].inside.append(groups[units])
    return list(groups.values())


def merged(heads: Sequence[Group]) -> Group:
    """One order for them all."""
    return Group([place for head in heads for place in head.places])


def _plain_grids(axis: Axis) -> Iterator[tuple[tuple[Free | Fixed, ...], np.ndarray]]:
    """An axis taken apart at every row: each part's factors, and its positions."""
    match current(axis):
        case Row(_, parts):
            start = 0
            for part in parts:
                yield from ((factors, start + at) for factors, at in _plain_grids(part))
                start += part.size
        case Grid(_, outer, inner):
            for outer_factors, outer_at in _plain_grids(outer):
                for inner_factors, inner_at in _plain_grids(inner):
                    positions = np.add.outer(outer_at * inner.size, inner_at)
                    yield outer_factors + inner_factors, positions
        case Free() | Fixed() as whole:
            yield (whole,), np.arange(whole.size)
