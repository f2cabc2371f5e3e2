"""The job that looks closer at noise 0: flips by size of nudge, and the Lyapunov spectrum."""

from functools import partial

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.config.base import Hardware
from leeway.decision.measures import experiments
from leeway.decision.measures.lyapunov import reorthonormalise_each
from leeway.decision.measures.readout import Chooser
from leeway.decision.measures.trials import STRETCH, Trials
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.runs.battery import outcomes
from leeway.decision.runs.over_grid import Measures, over_grid, time_unit
from leeway.decision.settings import Battery, Grid, Noiseless
from leeway.store.datasets import quantity
from leeway.store.saves import Saves


def simulate_noiseless(
    made: list[xr.Dataset],
    source: Source,
    battery: Battery,
    noiseless: Noiseless,
    grid: Grid,
    seeds: list[int],
    spectrum_seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    def measure(network: Network, cells: Cells, seed: int) -> Measures:
        size = min(noiseless.spectrum_size, network.units)
        spectrum = np.full((len(cells), size), np.nan)
        if seed in spectrum_seeds:
            trials = Trials(network, battery, cells, seed, "spectrum", range(size))
            spectrum = _spectrum(trials, noiseless.spectrum_time)
        flips = np.empty((len(cells), 0))
        if noiseless.nudge_sizes:
            run = partial(_flips, battery, noiseless.nudge_sizes)
            flips = outcomes(run, battery, network, cells, seed)["flipped"].mean(-1)
        return {
            "flips_by_size": ("nudge", flips, "share of choices flipped, at noise 0"),
            "spectrum": ("rank", spectrum, "Lyapunov exponent, at noise 0"),
        }

    result = over_grid(
        measure, source, made, battery, battery.trials, grid, seeds, hardware, saves
    ).isel(noise=0, drop=True)
    result["spectrum"].attrs["units"] = f"1/{time_unit(source, battery)}"
    return result.assign_coords(
        nudge=quantity("nudge", noiseless.nudge_sizes, "size of the nudge"),
        rank=quantity("rank", np.arange(result.sizes["rank"]) + 1, "rank of the exponent"),
    )


def _flips(
    battery: Battery, sizes: list[float], trials: Trials, choose: Chooser
) -> dict[str, Tensor]:
    unmoved, *moved = (
        experiments.nudged_choices(trials, choose, battery, size)[:, -1] for size in [0, *sizes]
    )
    return {"flipped": torch.stack(moved, 1) != unmoved[:, None]}


def _spectrum(trials: Trials, time: float) -> np.ndarray:
    """(cell, rank) exponents. Every trial follows one path, each with a tangent of its own."""
    state = trials.settled[:, :1].repeat(1, len(trials), 1)
    path, basis = state[:, :1], trials.normal("tangent")
    # The basis first turns towards the directions of growth, which takes about as long as settling.
    turning, spacing = trials.steps(trials.task.settle_time), min(STRETCH, trials.steps(1))
    silence = trials.silence(trials.task.settle_time + time)
    stops = sorted({*range(0, len(silence), spacing), turning, len(silence)})
    growth = state.new_zeros(state.shape[:2], dtype=torch.float64)
    for now in trials.run(state, silence, "spectrum", stops, basis):
        state.copy_(path.clone())  # chaos would grow any difference in rounding between the copies
        stretches = reorthonormalise_each(basis)
        if now > turning:
            growth += stretches
    return (growth / time).sort(descending=True).values.cpu().numpy()
