"""The permutations that keep a model's outputs: found once, and checked at every use."""

from functools import cached_property

import numpy as np
import torch

from leeway.compute.streams import CPU
from leeway.errors import LeewayError
from leeway.training.alignment import matching, rescaling
from leeway.training.alignment.groups import Group, Order, groups_in, merged, order_after, reordered
from leeway.training.alignment.inputs import Inputs, count_rows, some_rows
from leeway.training.alignment.model import TOLERANCE, Model
from leeway.training.alignment.states import State, state_of
from leeway.training.alignment.tracing import trace

_ROWS_RECORDED = 2, 16, 128  # more only while some parameter is left unused
_ROWS_CHECKED = 8


class Symmetry:
    """A model's groups: sets of units that may take any order among themselves."""

    def __init__(self, model: Model, inputs: Inputs, check_every_row: bool = False) -> None:
        self._model, self._name = model, type(model.given).__name__
        self._state = {name: each.detach().cpu() for name, each in state_of(model.given).items()}
        for rows in _ROWS_RECORDED:
            self._example = some_rows(inputs, rows)
            module, example = model.holding(self._state), model.prepared(self._example)
            found = trace(module, example, model.weight_names)
            if not found.unused or count_rows(inputs) <= rows:
                break
        if found.unused:
            raise self._unused(found.unused)
        self._checked = inputs if check_every_row else some_rows(inputs, max(rows, _ROWS_CHECKED))
        self.unknown_operations = found.unknown_operations
        self._lengths = {
            (name, dim): axis.size
            for name, axes in found.axes.items()
            for dim, axis in enumerate(axes)
        }
        self.groups = self._confirmed(groups_in(found.axes))

    def __repr__(self) -> str:
        unknown = ", ".join(self.unknown_operations)
        return (
            f"<{self._name}: {len(self.groups)} groups, which move {self.share:.1%} of its weights"
            + (f"; there is no rule for {unknown}>" if unknown else ">")
        )

    @property
    def sizes(self) -> list[int]:
        return [group.size for group in self.groups]

    @cached_property
    def share(self) -> float:
        """Of the weights, those that some group moves."""
        still = {key: np.ones(length, bool) for key, length in self._lengths.items()}
        for place in (place for group in self.groups for place in group.places):
            still[place.name, place.dim][place.positions] = False
        weights = self._model.weights(self._state)
        stay = sum(
            np.prod([still[name, dim].sum() for dim in range(tensor.ndim)])
            for name, tensor in weights.items()
        )
        return float(1 - stay / max(sum(tensor.numel() for tensor in weights.values()), 1))

    def match(self, a: State, b: State, refine: bool = True) -> Order:
        """The order that brings b close to a. It keeps b's outputs, or this fails."""
        moves = matching.match(self._arrays(a), self._arrays(b), self.groups, refine)
        order = order_after(moves, self._lengths)
        change = self._model.change(b, reordered(b, order), self._checked) if order else 0
        if change > TOLERANCE:
            raise LeewayError(
                f"This {self._name} cannot be aligned: reordering its units moved its outputs by"
                f" {change:.1e} of their size. Its forward may take a branch that the recorded rows"
                " did not; pass a few inputs that between them take every branch."
            )
        return order

    def align(self, a: State, b: State, refine: bool = True) -> State:
        return reordered(b, self.match(a, b, refine))

    def shuffled(self, state: State, seed: int = 0, groups: list[Group] | None = None) -> State:
        """The same function, with every unit of the groups in another's place."""
        moves, random = [], np.random.default_rng(seed)
        for group in self.groups if groups is None else groups:
            ring = random.permutation(group.size)
            moves.append((group, np.roll(ring, 1)[ring.argsort()]))
        return reordered(state, order_after(moves, self._lengths))

    def balanced(self, state: State) -> State:
        """The state in effect, with the least norm that rescaling ReLU units allows."""
        return self._rescaled(self._model.in_effect(state), self._scale_free, rescaling.balance)

    @cached_property
    def _scale_free(self) -> list[Group]:
        """The groups whose units can be rescaled without changing the outputs."""
        state = self._jittered(self._model.in_effect(self._state))
        return [
            group
            for group in rescaling.candidates(self.groups, self._model.layers, self._arrays(state))
            if self._keeps(state, self._rescaled(state, [group], rescaling.unbalance))
        ]

    def _rescaled(self, state: State, groups: list[Group], rescale: rescaling.Rescale) -> State:
        names = {place.name for group in groups for place in group.places}
        weights = {name: state[name].detach().to(torch.float64, copy=True) for name in names}
        if groups:
            rescale({name: each.numpy()[None] for name, each in weights.items()}, groups)
        return self._model.with_weights(state, weights)

    def _confirmed(self, proposed: list[list[Group]]) -> list[Group]:
        """Those that move weights and keep the outputs: all are tried at once, then by halves."""
        state, weights = self._jittered(self._state), set(self._model.weight_names)

        def holding(kinds: list[list[Group]]) -> list[Group]:
            groups = [group for heads in kinds for group in heads]
            if not groups or self._keeps(state, self.shuffled(state, groups=groups)):
                return groups
            if half := len(kinds) // 2:
                return holding(kinds[:half]) + holding(kinds[half:])
            return holding([[merged(groups)]]) if len(groups) > 1 else []

        groups = holding([k for k in proposed if any(p.name in weights for p in k[0].places)])
        for group in groups:
            group.inside = [heads for heads in group.inside if heads[0] in groups]
        return groups

    def _keeps(self, before: State, after: State) -> bool:
        return self._model.change(before, after, self._example) <= TOLERANCE

    def _jittered(self, state: State) -> State:
        """Zeros and ones, as biases and norms start, would pass any test."""
        random, module = torch.Generator().manual_seed(0), self._model.holding(state)
        with torch.no_grad():
            for weight in (each for each in module.parameters() if each.is_floating_point()):
                weight.add_(torch.empty_like(weight).uniform_(-0.02, 0.02, generator=random))
        return {name: tensor.detach().clone() for name, tensor in state_of(module).items()}

    def _arrays(self, state: State) -> matching.Weights:
        weights = self._model.weights(state)
        return {name: each.to(CPU, self._model.dtype).numpy() for name, each in weights.items()}

    def _unused(self, names: list[str]) -> LeewayError:
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        return LeewayError(
            f"This {self._name} cannot be aligned: in eval mode its outputs for these inputs do not"
            f" depend on {listed}, so aligning could break whatever does. Pass at most"
            f" {_ROWS_RECORDED[-1]} rows that between them use every parameter, or remove those."
        )
