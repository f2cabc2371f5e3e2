"""Reading the `loss` and `targets` of `leeway.distance`, by a few rows of a module's outputs."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from leeway.errors import LeewayError
from leeway.training.alignment.arguments import read_array, read_rows
from leeway.training.alignment.path import Score
from leeway.training.models.criterion import Criterion

_LOSSES = "squared_error", "cross_entropy"
_IGNORED = -100  # the position that torch's cross-entropy skips


class _OfProbabilities(Criterion):
    def logits(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(min=torch.finfo(outputs.dtype).tiny).log()


def criterion_for(
    modules: Sequence[nn.Module], outputs: Tensor, targets: Any, loss: Any, counts_classes: bool
) -> Criterion:
    if not (loss is None or callable(loss) or loss in _LOSSES):
        raise LeewayError(f"loss should be {', '.join(_LOSSES)} or a function, not {loss!r}.")
    if loss == "squared_error":
        return Criterion(thresholded=counts_classes)
    own = partial(_own_loss, loss) if callable(loss) else None
    marks = {vars(module).get("classifies") for module in modules} - {None}  # by load_network
    known = True in marks if marks else outputs.ndim == 2 and _ends_in_softmax(outputs)
    if not (loss == "cross_entropy" or counts_classes or known):
        return Criterion(own=own)
    if outputs[0].numel() < 2 or (loss is None and False in marks):
        raise LeewayError(
            "Classes need an output each. For outputs that each say yes above 0.5, as after a"
            ' Sigmoid, pass loss="squared_error".'
        )
    class_dim = _class_dim(outputs, targets)
    kind = _OfProbabilities if not marks and _sum_to_one(outputs, class_dim) else Criterion
    return kind(classifies=True, class_dim=class_dim, own=own)


def read_targets(
    modules: Sequence[nn.Module], outputs: Tensor, values: Any, criterion: Criterion
) -> Tensor:
    """Amounts or one-hot rows in the outputs' shape, or else classes as their positions."""
    shape = tuple(outputs.shape[1:])
    if criterion.own and not criterion.classifies:
        rows = read_rows("targets", values)
        return rows.to(outputs.dtype) if rows.is_floating_point() else rows
    given = read_array("targets", values)
    per_row = math.prod(given.shape[1:]) if given.ndim else 0
    if per_row == math.prod(shape):
        if given.shape[1:] == shape or per_row == max(shape, default=1):  # a vector, however nested
            return read_rows("targets", given).reshape(-1, *shape).to(outputs.dtype)
    elif criterion.classifies:
        by_position = outputs.select(criterion.class_dim, 0).shape[1:]
        if per_row == math.prod(by_position):
            count = outputs.shape[criterion.class_dim]
            return _positions(given, modules, count, outputs.ndim > 2).view(-1, *by_position)
    advice = "" if criterion.classifies else ' If they are classes, pass loss="cross_entropy".'
    raise LeewayError(
        f"targets has shape {given.shape}, but each row's outputs have shape {shape}.{advice}"
    )


def _own_loss(loss: Score, outputs: Tensor, targets: Tensor) -> Tensor:
    try:
        return torch.as_tensor(loss(outputs, targets)).reshape(())
    except Exception as error:  # it is the user's code
        raise LeewayError(
            f"loss must give one number for outputs of shape {tuple(outputs.shape)} and targets of"
            f" shape {tuple(targets.shape)}, but failed: {error}"
        ) from error


def _positions(labels: np.ndarray, modules: Sequence[nn.Module], count: int, gaps: bool) -> Tensor:
    """Of classes that are given by name or by position. Sequences may have gaps."""
    values, which = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    given, by_position = [_spelled(each) for each in values], [str(at) for at in range(count)]
    names = next((vars(m)["class_names"] for m in modules if "class_names" in vars(m)), by_position)
    booleans = ["False", "True"] if count == 2 else []
    # A table's classes are named column=value.
    for known in names, [name.partition("=")[2] for name in names], by_position, booleans:
        position = {name: at for at, name in enumerate(known)}
        position |= {str(_IGNORED): _IGNORED} if gaps else {}
        if all(each in position for each in given):
            return torch.tensor([position[each] for each in given])[which.ravel()]
    raise LeewayError(f"targets holds {given[:10]}, but the classes are {names[:10]}.")


def _spelled(label: object) -> str:
    return str(int(label) if isinstance(label, np.floating) and label.is_integer() else label)


def _ends_in_softmax(outputs: Tensor) -> bool:
    return _sum_to_one(outputs, 1) or _sum_to_one(outputs.exp(), 1)


def _sum_to_one(values: Tensor, dim: int) -> bool:
    totals = values.sum(dim)
    return values.shape[dim] > 1 and bool(values.min() >= 0 and (totals - 1).abs().max() < 1e-4)


def _class_dim(outputs: Tensor, targets: Any) -> int:
    """After the rows, as for pixels, or last, as for tokens. The targets' shape tells which."""
    if outputs.ndim == 2:
        return 1
    shape = read_array("targets", targets).shape[1:] if targets is not None else None
    fitting = [dim for dim in (1, -1) if outputs.select(dim, 0).shape[1:] == shape]
    if len(fitting) != 1:
        raise LeewayError(
            f"Each row's outputs have shape {tuple(outputs.shape[1:])}, and it is not clear which"
            " dimension holds the classes. Pass targets= as class positions, in a shape that tells,"
            " or return (rows, classes)."
        )
    return fitting[0]
