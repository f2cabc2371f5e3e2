"""Without evidence: the exponent, the flips that a nudge causes, and the control that a pulse has.

One silent run is the twin of every nudged run and of every pulsed one.
"""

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
from leeway.decision.measures.trials import Trials, evenly
from leeway.decision.settings import Battery, Probes
from leeway.stats.correlation import correlation

_FLIP_READINGS = 10


def flip_stops(battery: Battery) -> list[int]:
    return evenly(round(battery.chaos_time / battery.dt), _FLIP_READINGS)


def outcomes(trials: Trials, readout: Readout, battery: Battery, probes: Probes) -> Outcomes:
    read, flips = readout.on(trials), flip_stops(battery)
    ended = trials.task.lead + trials.steps(probes.pulse_time)
    lags = [ended + trials.steps(lag) for lag in range(probes.max_lag + 1)]
    stops = sorted({*flips, *lags})
    nothing = trials.no_evidence(max(battery.chaos_time, probes.pulse_time + probes.max_lag))
    silence = trials.presented(nothing, "silence")
    left_alone, ftle = follow_with_exponent(
        trials, read, silence, "silence", stops, battery.chaos_time
    )
    unmoved, unpulsed = (left_alone[:, np.searchsorted(stops, at)] > 0 for at in (flips, lags))
    flipped = (follow(trials, read, silence, "silence", flips, battery.nudge) > 0) != unmoved

    def pulsed(size: float) -> Tensor:
        """The background is stationary, so one run read at every lag stands for a run for each."""
        evidence = nothing.clone()
        evidence[: trials.steps(probes.pulse_time)] = size
        return follow(trials, read, trials.presented(evidence, "silence"), "silence", lags) > 0

    by_size = trials.settled.new_full(
        (len(trials.cells), len(probes.nudge_sizes), len(trials)), torch.nan
    )
    quiet = (trials.cells.noises == 0).nonzero()[:, 0]
    for at, size in enumerate(probes.nudge_sizes if len(quiet) else []):
        if size == battery.nudge:
            by_size[quiet, at] = flipped[quiet, -1].float()
        else:
            few = trials.among(quiet)
            moved = follow(few, readout.among(quiet).on(few), silence, "silence", flips[-1:], size)
            by_size[quiet, at] = ((moved[:, 0] > 0) != unmoved[quiet, -1]).float()
    return {
        "ftle": ftle,
        "flipped": flipped,
        "by size": by_size,  # NaN in the cells that have noise
        "unpulsed": unpulsed[:, None],
        "up": torch.stack([pulsed(size) for size in probes.pulse_sizes()], 1),
        "down": torch.stack([pulsed(-size) for size in probes.pulse_sizes()], 1),
    }


def measures(each: Gathered) -> Measures:
    flipped, up, down = each["flipped"], each["up"], each["down"]
    changed = np.mean([(run != each["unpulsed"]).mean(-1) for run in (up, down)], 0)
    flips = "share of choices flipped"
    return {
        "ftle": ("cell", each["ftle"].mean(-1), "largest Lyapunov exponent", "1/TIME"),
        "flip_probability": ("cell", flipped[:, -1].mean(-1), f"{flips} in silence", "1"),
        "flips_over_time": ("cell flip_time", flipped.mean(-1), flips, "1"),
        "flips_by_size": ("cell nudge", each["by size"].mean(-1), f"{flips}, at noise 0", "1"),
        "trial_correlation": (
            "cell",
            correlation(each["ftle"], flipped[:, -1]),
            "correlation of a trial's exponent with its flip",
            "1",
        ),
        "control": ("cell pulse lag", up.mean(-1) - down.mean(-1), "control", "1"),
        "influence": ("cell pulse lag", changed, "influence", "1"),
    }
