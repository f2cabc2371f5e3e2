"""The simulation job: all four experiments on a block of seeds and a tile of the grid."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.config.base import Hardware
from leeway.decision.measures import experiments
from leeway.decision.measures.readout import Chooser, readout_weights
from leeway.decision.measures.trials import Trials, in_parts
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import Measures, over_grid, time_unit
from leeway.decision.settings import Battery, Grid, Probes
from leeway.stats.correlation import correlation
from leeway.store.datasets import quantity
from leeway.store.saves import Saves


def simulate_tile(
    made: list[xr.Dataset],
    source: Source,
    battery: Battery,
    probes: Probes,
    grid: Grid,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    measure = partial(_measure, battery, probes)
    tile = over_grid(measure, source, made, battery, battery.trials, grid, seeds, hardware, saves)
    unit = time_unit(source, battery)
    frames = np.arange(1, tile.sizes["time"] + 1)
    flip_times = np.array(experiments.flip_stops(battery)) * battery.dt
    tile["ftle"].attrs["units"] = f"1/{unit}"
    return tile.assign_coords(
        coherence=quantity("coherence", battery.coherences, "coherence"),
        side=quantity("side", [1, -1], "true side"),
        lag=quantity("lag", np.arange(probes.max_lag + 1), "lag after the pulse", unit),
        time=quantity("time", frames * battery.frame_time, "time with evidence", unit),
        flip_time=quantity("flip_time", flip_times.round(9), "time since the nudge", unit),
    ).assign(
        trial_count=quantity(
            "coherence side", _by_condition(np.ones(battery.trials, int), battery), "trials"
        )
    )


def outcomes(
    run: Callable[[Trials, Chooser], dict[str, Tensor]],
    battery: Battery,
    network: Network,
    cells: Cells,
    seed: int,
) -> dict[str, np.ndarray]:
    """Fit the readout, then gather what `run` gives on every trial."""
    weights = readout_weights(network, battery, cells, seed)
    parts = [
        {name: outcome.cpu() for name, outcome in run(trials, Chooser.on(trials, weights)).items()}
        for trials in in_parts(network, battery, cells, seed, "trials", battery.trials)
    ]
    return {name: torch.cat([part[name] for part in parts], -1).numpy() for name in parts[0]}


def _measure(
    battery: Battery, probes: Probes, network: Network, cells: Cells, seed: int
) -> Measures:
    def run(trials: Trials, choose: Chooser) -> dict[str, Tensor]:
        ftle, unmoved = experiments.exponent_and_choices(trials, choose, battery)
        plus = trials.sides > 0
        pulsed = experiments.pulsed_choices(trials, choose, probes, probes.pulse_size)
        return {
            "ftle": ftle,
            "flipped": unmoved
            != experiments.nudged_choices(trials, choose, battery, battery.nudge),
            "agrees": pulsed == plus,
            "changed": pulsed != experiments.pulsed_choices(trials, choose, probes, 0),
            "right": experiments.evidence_choices(trials, choose) == plus,
            "timed": experiments.choices_over_time(trials, choose, probes.decision_coherence)
            == plus,
            "flexible": experiments.right_both_times(trials, choose, probes.reversal_coherence),
        }

    each = outcomes(run, battery, network, cells, seed)
    flipped = each["flipped"][:, -1]
    right = _by_condition(each["right"], battery)
    return {
        "ftle": ("", each["ftle"].mean(-1), "largest Lyapunov exponent"),
        "flip_probability": ("", flipped.mean(-1), "share of choices flipped by a nudge"),
        "flips_over_time": ("flip_time", each["flipped"].mean(-1), "share of choices flipped"),
        "trial_correlation": (
            "",
            correlation(each["ftle"], flipped),
            "correlation of a trial's exponent with its flip",
        ),
        "control": ("lag", 2 * each["agrees"].mean(-1) - 1, "control"),
        "influence": ("lag", each["changed"].mean(-1), "influence"),
        "right_count": ("coherence side", right, "trials that end on the true side"),
        "accuracy_over_time": ("time", each["timed"].mean(-1), "accuracy"),
        "flexibility": ("", each["flexible"].mean(-1), "flexibility"),
    }


def _by_condition(values: np.ndarray, battery: Battery) -> np.ndarray:
    """Sums over trials, as (..., coherence, side)."""
    cycle = 2 * len(battery.coherences)
    sums = [values[..., condition::cycle].sum(-1) for condition in range(cycle)]
    return np.stack(sums, -1).reshape(*values.shape[:-1], -1, 2)
