"""Following trials through time: their readouts, and the growth of a small difference."""

import numpy as np
import torch
from torch import Tensor

from leeway.decision.engines.sums import LENGTHS
from leeway.decision.measures.readout import Reader
from leeway.decision.measures.trials import STRETCH, Trials

Outcomes = dict[str, Tensor]  # each is (cell, ..., trial)
Gathered = dict[str, np.ndarray]  # the same, over all the parts that the trials ran in
# Dimensions, values, long name and units. In the units, TIME stands for the network's own.
Measures = dict[str, tuple[str, np.ndarray, str, str]]
_TINY = torch.finfo(torch.float32).tiny


def follow(
    trials: Trials, read: Reader, inputs: Tensor, purpose: str, stops: list[int], nudge: float = 0
) -> Tensor:
    """(cell, stop, trial) readouts. Runs with one purpose share their noise."""
    state = trials.settled.clone()
    if nudge:
        state.add_(trials.normal("nudge"), alpha=nudge)
    return torch.stack([read(state) for _ in trials.run(state, inputs, purpose, stops)], 1)


def follow_with_exponent(
    trials: Trials, read: Reader, inputs: Tensor, purpose: str, stops: list[int], time: float
) -> tuple[Tensor, Tensor]:
    """As `follow`, with each trial's finite-time Lyapunov exponent over the first `time`."""
    state, tangent, steps = trials.settled.clone(), trials.normal("tangent"), trials.steps(time)
    _renormalise(trials, tangent)
    spacing, wanted = min(STRETCH, trials.steps(1)), set(stops)
    pauses = sorted({*wanted, steps, *range(spacing, stops[-1], spacing)})
    lengths, readouts = [], []
    for now in trials.run(state, inputs, purpose, pauses, tangent):
        length = _renormalise(trials, tangent)
        if now <= steps:
            lengths.append(length)
        if now in wanted:
            readouts.append(read(state))
    # numpy adds in one order, however many cells there are.
    growth = np.log(torch.stack(lengths).cpu().numpy(), dtype=float).sum(0)
    return torch.stack(readouts, 1), torch.from_numpy(growth / time)


def silent_exponent(trials: Trials, time: float) -> Tensor:
    """(cell, trial) exponents over a `time` without evidence."""
    silence = trials.presented(trials.no_evidence(time), "silence")
    return follow_with_exponent(trials, torch.clone, silence, "", [len(silence)], time)[1]


def gather(parts: list[Outcomes]) -> Gathered:
    return {
        name: np.concatenate([part[name].cpu().numpy() for part in parts], -1) for name in parts[0]
    }


def _renormalise(trials: Trials, tangent: Tensor) -> Tensor:
    """Scale each trial's tangent to length 1, and return the lengths that they had."""
    lengths = LENGTHS.on(trials.network.engine)(tangent).clamp_(min=_TINY)
    tangent /= lengths[..., None]
    return lengths
