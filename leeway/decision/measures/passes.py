"""The double pass: two copies get the same evidence, at a tie or wholly for one side."""

import numpy as np
import torch
from torch import Tensor

from leeway.decision.measures.following import (
    Gathered,
    Measures,
    Outcomes,
    follow,
    follow_with_exponent,
)
from leeway.decision.measures.readout import Readout
from leeway.decision.measures.trials import Trials
from leeway.decision.settings import Battery, Probes
from leeway.stats.double_pass import DIFFERENCES, count_passes


def outcomes(trials: Trials, readout: Readout, battery: Battery, probes: Probes) -> Outcomes:
    read, reason = readout.on(trials), trials.in_turn(3) - 1
    *shorter, longest = sorted(probes.durations)
    # Each run's inputs, with the steps at which it is read.
    inputs = trials.shown(reason.float(), "pass", longest)
    if trials.task.extends:
        runs = [(inputs, [trials.steps(duration) for duration in [*shorter, longest]])]
    else:
        trial_inputs = [*(trials.shown(reason.float(), "pass", time) for time in shorter), inputs]
        runs = [(each, [len(each)]) for each in trial_inputs]

    def copy(purpose: str, some: list[tuple[Tensor, list[int]]], nudge: float = 0) -> list[Tensor]:
        return [follow(trials, read, shown, purpose, stops, nudge) for shown, stops in some]

    last, ftle = follow_with_exponent(trials, read, inputs, "pass", runs[-1][1], longest)
    first = torch.cat([*copy("pass", runs[:-1]), last], 1)
    copies = {
        "nudge": torch.cat(copy("pass", runs, battery.nudge), 1),
        "noise": torch.cat(copy("second pass", runs), 1) if trials.noisy else first,
    }
    return {
        "reason": reason,
        "first": first[:, None] > 0,
        "second": torch.stack([copies[difference] for difference in DIFFERENCES], 1) > 0,
        "ftle": ftle,
    }


def measures(each: Gathered, noises: np.ndarray) -> Measures:
    """Where there is no noise there is none to draw afresh, and that pass is undefined."""
    defined = (noises[:, None] > 0) | (np.array(DIFFERENCES) != "noise")
    found = count_passes(each["reason"], each["first"], each["second"], defined[..., None, None])
    dims = "cell difference duration"
    driven = [each["ftle"].compress(abs(each["reason"]) == level, -1).mean(-1) for level in (0, 1)]
    return {
        name: (dims, values.values, values.attrs["long_name"], values.attrs["units"])
        for name, values in found.variables(dims).items()
    } | {
        "driven_ftle": (
            "cell driving_coherence",
            np.stack(driven, 1),
            "largest Lyapunov exponent under evidence",
            "1/TIME",
        )
    }
