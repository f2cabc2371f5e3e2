"""The job that measures the Lyapunov spectrum, at noise 0."""

from dataclasses import replace

import numpy as np
import torch
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures.following import Measures
from leeway.decision.measures.lyapunov import reorthonormalise_each
from leeway.decision.measures.trials import STRETCH, Trials
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Grid, Procedure, Spectrum
from leeway.decision.tasks.task import task_of
from leeway.store.datasets import quantity
from leeway.store.saves import Saves

# A small network often has several attractors, so that one path would not speak for it.
_MOST_PATHS, _TANGENTS = 16, 512


def simulate_spectrum(
    made: list[xr.Dataset],
    source: Source,
    procedure: Procedure,
    spectrum: Spectrum,
    grid: Grid,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    def measure(bench: Trials) -> Measures:
        units = bench.network.units
        paths = range(min(_MOST_PATHS, max(1, _TANGENTS // units)))
        trials = replace(bench, name="states", numbers=paths)
        found = _spectra(trials, min(spectrum.spectrum_size, units), spectrum.spectrum_time)
        return {"spectrum": ("cell path rank", found, "Lyapunov exponent, at noise 0", "1/TIME")}

    task, tangents = task_of(procedure), max(_TANGENTS, spectrum.spectrum_size)
    result = over_grid(
        measure, source, made, task, procedure, tangents, grid, seeds, hardware, saves
    )
    ranks = quantity("rank", np.arange(result.sizes["rank"]) + 1, "rank of the exponent")
    return result.isel(noise=0, drop=True).assign_coords(rank=ranks)


def _spectra(paths: Trials, size: int, time: float) -> np.ndarray:
    """(cell, path, rank) exponents, on the first of the trials that `ftle` is a mean over.

    A path is run as `size` trials, each with a tangent of its own. While it settles, those turn
    towards the directions of growth.
    """
    state = paths.unsettled().repeat_interleave(size, 1)
    copies = replace(paths, numbers=range(state.shape[1]))
    basis, by_path = copies.normal("tangent"), (len(state), len(paths), size, -1)
    before, nothing = paths.settling(), paths.no_evidence(time)
    silence = torch.cat([before, paths.presented(nothing, "silence")[: len(nothing)]])
    silence = silence.repeat_interleave(size, 1)
    settling, spacing = len(before), min(STRETCH, copies.steps(1))
    stops = sorted({*range(0, len(silence), spacing), settling, len(silence)})
    growth = state.new_zeros(by_path[:3], dtype=torch.float64)
    for now in copies.run(state, silence, "spectrum", stops, basis):
        # Chaos would grow any difference in rounding between a path's copies.
        state.view(by_path).copy_(state.view(by_path)[:, :, :1].clone())
        stretches = reorthonormalise_each(basis.view(by_path))
        if now > settling:
            growth += stretches
    return (growth / time).sort(descending=True).values.cpu().numpy()
