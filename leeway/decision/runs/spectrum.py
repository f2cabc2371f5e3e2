"""The job that measures the Lyapunov spectrum, at noise 0."""

from dataclasses import replace

import numpy as np
import torch
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures.following import Measures
from leeway.decision.measures.lyapunov import reorthonormalise_each
from leeway.decision.measures.trials import STRETCH, Trials
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Grid, Procedure, Spectrum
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
    def measure(network: Network, cells: Cells, seed: int) -> Measures:
        paths = range(min(_MOST_PATHS, max(1, _TANGENTS // network.units)))
        trials = Trials(network, procedure, cells, seed, "states", paths)
        found = _spectra(trials, min(spectrum.spectrum_size, network.units), spectrum.spectrum_time)
        return {"spectrum": ("cell path rank", found, "Lyapunov exponent, at noise 0", "1/TIME")}

    tangents = max(_TANGENTS, spectrum.spectrum_size)
    result = over_grid(measure, source, made, procedure, tangents, grid, seeds, hardware, saves)
    ranks = quantity("rank", np.arange(result.sizes["rank"]) + 1, "rank of the exponent")
    return result.isel(noise=0, drop=True).assign_coords(rank=ranks)


def _spectra(paths: Trials, size: int, time: float) -> np.ndarray:
    """(cell, path, rank) exponents, on the first of the trials that `ftle` is a mean over.

    A path is run as `size` trials, each with a tangent of its own. While it settles, those turn
    towards the directions of growth.
    """
    state = paths.normal("start").repeat_interleave(size, 1)
    copies = replace(paths, numbers=range(state.shape[1]))
    basis, by_path = copies.normal("tangent"), (len(state), len(paths), size, -1)
    settling, spacing = copies.steps(copies.procedure.settle_time), min(STRETCH, copies.steps(1))
    silence = copies.silence(copies.procedure.settle_time + time)
    stops = sorted({*range(0, len(silence), spacing), settling, len(silence)})
    growth = state.new_zeros(by_path[:3], dtype=torch.float64)
    for now in copies.run(state, silence, "spectrum", stops, basis):
        # Chaos would grow any difference in rounding between a path's copies.
        state.view(by_path).copy_(state.view(by_path)[:, :, :1].clone())
        stretches = reorthonormalise_each(basis.view(by_path))
        if now > settling:
            growth += stretches
    return (growth / time).sort(descending=True).values.cpu().numpy()
