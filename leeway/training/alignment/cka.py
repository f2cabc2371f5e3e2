"""One minus linear CKA (Kornblith et al. 2019), between many pairs of networks.

A layer that never varies is 0 from another such, and 1 from any other.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from leeway.errors import LeewayError
from leeway.training.alignment.inputs import Inputs, batches, count_rows, take_rows, tensors_in
from leeway.training.alignment.model import Model, run, without_fast_path
from leeway.training.alignment.states import State

_MOST_NUMBERS_HELD = 2**29
_Use = tuple[str, int]  # a module's name, and how often it had been called before


def cka_gaps(activities: Sequence[Tensor], members: np.ndarray) -> np.ndarray:
    """For (pair, 2) members, from each one's (row, unit) activity in one layer."""
    return _gaps([_Summary.of(each.numpy().copy()) for each in activities], members)


def hidden_cka_gaps(
    model: Model, states: Sequence[State], members: np.ndarray, inputs: Inputs
) -> np.ndarray:
    """(pair, hidden layer). Each state is read and run once, unless memory needs more turns."""
    used, pairs = np.unique(members, return_inverse=True)
    layers = _hidden_layers(model, states[used[0]], inputs)
    gaps = []
    for some in _in_turns(layers, count_rows(inputs), len(used)):
        summaries = [_summaries(model, states[member], inputs, some) for member in used]
        gaps += [_gaps(layer, pairs) for layer in zip(*summaries, strict=True)]
    return np.reshape(gaps, (len(layers), len(members))).T


@dataclass(frozen=True)
class _Summary:
    """All that CKA needs of a layer, scaled so that its Gram matrix has norm 1."""

    values: np.ndarray  # the centred activity of a narrow layer, or a wide one's Gram matrix
    is_gram: bool
    norm: float

    @staticmethod
    def of(activity: np.ndarray) -> "_Summary":
        """This overwrites the activity."""
        is_gram = _is_wide(*activity.shape)
        activity = activity if is_gram else activity.astype(float)
        with np.errstate(all="ignore"):  # what is not finite ends as NaN
            activity -= activity[0].copy()  # so that a constant unit is exactly 0
            if is_gram:
                gram = (activity @ activity.T).astype(float)
                gram -= gram.mean(0)
                gram -= gram.mean(1, keepdims=True)
                norm = float(np.linalg.norm(gram))
                return _Summary((gram / (norm or 1)).astype(np.float32), True, norm)
            activity -= activity.mean(0)
            norm = float(np.linalg.norm(activity.T @ activity))
            return _Summary(activity / (norm or 1) ** 0.5, False, norm)

    def gap(self, other: "_Summary") -> float:
        if not np.isfinite(self.norm + other.norm):
            return np.nan
        if not self.norm or not other.norm:
            return float(self.norm != other.norm)
        if self.is_gram:
            difference = self.values - other.values
            return float(np.vdot(difference, difference)) / 2
        if np.array_equal(self.values, other.values):
            return 0
        shared = self.values.T @ other.values
        return max(1 - float(np.vdot(shared, shared)), 0)


def _is_wide(rows: int, units: int) -> bool:
    return 8 * units > rows


def _gaps(summaries: Sequence[_Summary], members: np.ndarray) -> np.ndarray:
    return np.array([summaries[a].gap(summaries[b]) for a, b in members])


@dataclass(frozen=True)
class _Layer:
    use: _Use
    row_dim: int
    units: int


def _hidden_layers(model: Model, state: State, inputs: Inputs) -> list[_Layer]:
    """What modules with a matrix or a kernel are given, where it depends on weights.

    Running two numbers of rows shows which dimension holds them.
    """
    module = model.holding(model.in_effect(state))
    for weight in module.parameters():
        weight.requires_grad_(weight.is_floating_point())
    two: dict[_Use, Tensor] = {}
    three: dict[_Use, Tensor] = {}
    for rows, given in (2, two), (3, three):
        with _watching(module, given.__setitem__):
            run(module, model.prepared(take_rows(inputs, slice(rows))), gradients=True)

    layers: dict[int, _Layer] = {}  # queries, keys and values may all read one tensor
    for use, tensor in two.items():
        if tensor.requires_grad and use in three:
            sizes = list(zip(tensor.shape, three[use].shape, strict=False))
            if [pair for pair in sizes if pair[0] != pair[1]] == [(2, 3)]:
                layers.setdefault(id(tensor), _Layer(use, sizes.index((2, 3)), tensor.numel() // 2))
    return list(layers.values())


def _in_turns(layers: list[_Layer], rows: int, members: int) -> Iterator[list[_Layer]]:
    """As many layers at a time as fit: one member's activity, and every member's summaries."""
    turn: list[_Layer] = []
    held = 0
    for layer in layers:
        summary = rows * (rows if _is_wide(rows, layer.units) else 2 * layer.units)
        numbers = rows * layer.units + members * summary
        if turn and held + numbers > _MOST_NUMBERS_HELD:
            yield turn
            turn, held = [], 0
        turn.append(layer)
        held += numbers
    if turn:
        yield turn


def _summaries(model: Model, state: State, inputs: Inputs, layers: list[_Layer]) -> list[_Summary]:
    module, wanted = model.holding(model.in_effect(state)), {layer.use: layer for layer in layers}
    count = count_rows(inputs)
    activity = {
        use: torch.empty(count, each.units, dtype=model.dtype) for use, each in wanted.items()
    }

    def keep(rows: slice, missing: set[_Use], use: _Use, tensor: Tensor) -> None:
        if use in wanted and tensor.numel() == activity[use][rows].numel():
            tensor = tensor.movedim(wanted[use].row_dim, 0)
            activity[use][rows].view(tensor.shape).copy_(tensor)
            missing.remove(use)

    for rows, batch in batches(inputs):
        missing = set(wanted)
        with _watching(module, partial(keep, rows, missing)):
            run(module, model.prepared(batch))
        if missing:
            raise LeewayError(
                f"cka needs every row to pass through {min(missing)[0]}; some do not."
            )
    return [_Summary.of(values.numpy()) for values in activity.values()]


@contextmanager
def _watching(module: nn.Module, see: Callable[[_Use, Tensor], None]) -> Iterator[None]:
    """Show the first tensor that each module with a matrix or a kernel is given."""
    calls: Counter[str] = Counter()

    def hook(name: str, _: nn.Module, *arguments: object) -> None:
        for tensor in tensors_in(arguments)[:1]:
            see((name, calls[name]), tensor)
        calls[name] += 1

    with without_fast_path(), ExitStack() as undo:
        for name, part in module.named_modules():
            if any(weight.ndim > 1 for weight in part.parameters(recurse=False)):
                undo.enter_context(
                    part.register_forward_pre_hook(partial(hook, name), with_kwargs=True)
                )
        yield
