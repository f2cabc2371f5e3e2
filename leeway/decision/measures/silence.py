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
from leeway.decision.measures.readout import Reader, Readout
from leeway.decision.measures.trials import Trials, evenly
from leeway.decision.settings import Battery, Probes
from leeway.stats.correlation import correlation

_FLIP_READINGS = 10


def flip_stops(battery: Battery) -> list[int]:
    return evenly(round(battery.chaos_time / battery.dt), _FLIP_READINGS)


def outcomes(trials: Trials, readout: Readout, battery: Battery, probes: Probes) -> Outcomes:
    read, flips = readout.on(trials), flip_stops(battery)
    lags = [trials.steps(probes.pulse_time + lag) for lag in range(probes.max_lag + 1)]
    stops = sorted({*flips, *lags})
    silence = trials.silence(max(battery.chaos_time, probes.pulse_time + probes.max_lag))
    left_alone, ftle = follow_with_exponent(
        trials, read, silence, "silence", stops, battery.chaos_time
    )
    unmoved, unpulsed = (left_alone[:, np.searchsorted(stops, at)] > 0 for at in (flips, lags))
    flipped = (follow(trials, read, silence, "silence", flips, battery.nudge) > 0) != unmoved

    def pulsed(sign: int) -> Tensor:
        runs = [_pulsed(trials, read, silence, sign * size, lags) for size in probes.pulse_sizes()]
        return torch.stack(runs, 1)

    return {
        "ftle": ftle,
        "flipped": flipped,
        "by size": _flips_by_size(trials, readout, battery, probes, unmoved, flipped[:, -1]),
        "unpulsed": unpulsed[:, None],
        "up": pulsed(1),
        "down": pulsed(-1),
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


def _pulsed(trials: Trials, read: Reader, silence: Tensor, size: float, lags: list[int]) -> Tensor:
    """Choices at each lag. The background is stationary, so one run stands for a run for each."""
    evidence = silence.clone()
    evidence[: lags[0]] = size
    return follow(trials, read, evidence, "silence", lags) > 0


def _flips_by_size(
    trials: Trials,
    readout: Readout,
    battery: Battery,
    probes: Probes,
    unmoved: Tensor,
    flipped: Tensor,
) -> Tensor:
    """(cell, size, trial): 1 where the last choice flips, and NaN in cells that have noise."""
    shape = len(trials.cells), len(probes.nudge_sizes), len(trials)
    flips = trials.settled.new_full(shape, torch.nan)
    quiet = (trials.cells.noises == 0).nonzero()[:, 0]
    if not len(quiet):
        return flips
    trials = trials.among(quiet)
    read, silence = readout.among(quiet).on(trials), trials.silence(battery.chaos_time)
    for at, size in enumerate(probes.nudge_sizes):
        if size == battery.nudge:
            flips[quiet, at] = flipped[quiet].float()
        else:
            moved = follow(trials, read, silence, "silence", [len(silence)], size)[:, 0] > 0
            flips[quiet, at] = (moved != unmoved[quiet, -1]).float()
    return flips
