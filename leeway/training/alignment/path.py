"""Loss and error along the straight path between two states."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

from leeway.training.alignment.inputs import Inputs, batches, count_rows, rows_at_once, take_rows
from leeway.training.alignment.model import Model, run
from leeway.training.alignment.states import State

Score = Callable[[Tensor, Tensor], Tensor]  # a batch's mean, from its outputs and targets


class Path(NamedTuple):
    loss: np.ndarray
    error: np.ndarray  # NaN if there is none


def along_path(
    model: Model,
    a: State,
    b: State,
    inputs: Inputs,
    targets: Tensor,
    loss: Score,
    error: Score | None = None,
    statistics_from: Inputs | None = None,
    points: int = 9,
) -> Path:
    """At evenly spaced points from a to b.

    The mean of two batch norms' statistics is not that of the network between them, so each point
    measures its own. The ends do too, or a network would have a barrier to itself.
    """
    a, b = model.in_effect(a), model.in_effect(b)
    totals = np.zeros((2, points))
    for point, share in enumerate(np.linspace(0, 1, points)):
        module = model.holding({name: _between(a[name], b[name], share) for name in a})
        _reset_statistics(model, module, inputs if statistics_from is None else statistics_from)
        for rows, batch in batches(inputs):
            outputs, wanted = run(module, model.prepared(batch))[0], targets[rows]
            for total, score in zip(totals, (loss, error), strict=True):
                total[point] += len(wanted) * float(score(outputs, wanted)) if score else math.nan
    return Path(*totals / len(targets))


def _between(a: Tensor, b: Tensor, share: float) -> Tensor:
    if not a.is_floating_point() or a.equal(b):  # counts and masks, which may be infinite
        return a if share <= 0.5 else b
    dtype = torch.promote_types(torch.result_type(a, b), torch.float32)
    return torch.lerp(a.detach().to(dtype), b.detach().to(dtype), share)


def _reset_statistics(model: Model, module: nn.Module, inputs: Inputs) -> None:
    norms = [m for m in module.modules() if isinstance(m, _NormBase) and m.track_running_stats]
    if not norms:
        return
    # Each batch takes rows from all over, as they may be sorted by class.
    count, calls = max(count_rows(inputs) // rows_at_once(inputs), 1), dict.fromkeys(norms, 0)

    def weigh_equally(norm: _NormBase, _: object) -> None:
        calls[norm] += 1
        norm.momentum = 1 / calls[norm]

    hooks = [norm.train().register_forward_pre_hook(weigh_equally) for norm in norms]
    try:
        for first in range(count):
            run(module, model.prepared(take_rows(inputs, slice(first, None, count))))
    finally:
        for norm, hook in zip(norms, hooks, strict=True):
            norm.eval()
            hook.remove()
