"""The experiments on a set of trials. Each returns outcomes as (cell, ..., trial) tensors."""

import torch
from torch import Tensor

from leeway.decision.engines.sums import LENGTHS
from leeway.decision.measures.readout import Chooser
from leeway.decision.measures.trials import STRETCH, Trials, evenly
from leeway.decision.settings import Battery, Probes

FLIP_READINGS = 10
_TINY = torch.finfo(torch.float32).tiny


def flip_stops(battery: Battery) -> list[int]:
    return evenly(round(battery.chaos_time / battery.dt), FLIP_READINGS)


def exponent_and_choices(
    trials: Trials, choose: Chooser, battery: Battery
) -> tuple[Tensor, Tensor]:
    """Each trial's finite-time Lyapunov exponent, and its choices over time, without input."""
    state, tangent = trials.settled.clone(), trials.normal("tangent")
    _renormalise(trials, tangent)
    silence, readings = trials.silence(battery.chaos_time), flip_stops(battery)
    spacing = min(STRETCH, trials.steps(1))
    stops = sorted({*readings, *range(spacing, len(silence), spacing)})
    growth, choices = state.new_zeros(state.shape[:2], dtype=torch.float64), []
    for now in trials.run(state, silence, "chaos", stops, tangent):
        growth += _renormalise(trials, tangent).log()
        if now in readings:
            choices.append(choose(state))
    return growth / battery.chaos_time, torch.stack(choices, 1)


def nudged_choices(trials: Trials, choose: Chooser, battery: Battery, size: float) -> Tensor:
    """The choices of the same trials, with the same noise, after their state was moved."""
    state = trials.normal("nudge").mul_(size).add_(trials.settled)
    stops = trials.run(state, trials.silence(battery.chaos_time), "chaos", flip_stops(battery))
    return torch.stack([choose(state) for _ in stops], 1)


def pulsed_choices(trials: Trials, choose: Chooser, probes: Probes, size: float) -> Tensor:
    """Choices at each lag after a pulse towards the trial's side.

    The background is stationary, so one run read at every lag stands for a run for each.
    """
    state, evidence = trials.settled.clone(), trials.silence(probes.pulse_time + probes.max_lag)
    end = trials.steps(probes.pulse_time)
    evidence[:end] = size * trials.sides
    lags = [end + trials.steps(lag) for lag in range(probes.max_lag + 1)]
    return torch.stack([choose(state) for _ in trials.run(state, evidence, "control", lags)], 1)


def evidence_choices(trials: Trials, choose: Chooser) -> Tensor:
    """Choices at the end of trials that take each coherence in turn."""
    state = trials.settled.clone()
    trials.finish(state, trials.evidence(trials.sides * trials.coherences, "frames"), "evidence")
    return choose(state)


def choices_over_time(trials: Trials, choose: Chooser, coherence: float) -> Tensor:
    """Choices after each frame, with every trial at one coherence.

    On a seventh of the trials, chance alone would soon lift accuracy over the threshold.
    """
    state, evidence = trials.settled.clone(), trials.evidence(coherence * trials.sides, "timing")
    frame = trials.steps(trials.task.frame_time)
    stops = trials.run(state, evidence, "timing", list(range(frame, len(evidence) + 1, frame)))
    return torch.stack([choose(state) for _ in stops], 1)


def right_both_times(trials: Trials, choose: Chooser, coherence: float) -> Tensor:
    """Whether the choice follows evidence for one side, and then for the other."""
    state, right = trials.settled.clone(), []
    for sides, purpose in (trials.sides, "before reversal"), (-trials.sides, "after reversal"):
        trials.finish(state, trials.evidence(coherence * sides, purpose), purpose)
        right.append(choose(state) == (sides > 0))
    return right[0] & right[1]


def _renormalise(trials: Trials, tangent: Tensor) -> Tensor:
    """Scale each trial's tangent to length 1, and return the lengths that they had."""
    lengths = LENGTHS.on(trials.network.engine)(tangent).clamp_(min=_TINY)
    tangent /= lengths[..., None]
    return lengths
