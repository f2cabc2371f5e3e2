"""The known systems, put through a network's own experiments with its own seeds and settings."""

from typing import TYPE_CHECKING

import numpy as np
import torch
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures.following import silent_exponent
from leeway.decision.measures.trials import Trials
from leeway.decision.models.known import SYSTEMS, KnownSystems
from leeway.decision.models.network import Cells
from leeway.decision.networks.kind import Maker, Source
from leeway.decision.runs.battery import simulate_tile
from leeway.decision.settings import Battery, Grid, Probes
from leeway.decision.tasks.task import task_of
from leeway.jobs.code import Code
from leeway.store.datasets import quantity
from leeway.store.saves import Saves

if TYPE_CHECKING:
    from leeway.compute.devices import Backend

_CONTEXT = Code("leeway.decision.tasks.context", "make")
_TANGENTS = 16


class _Known(Source):
    def build(self, made: list[xr.Dataset], dt: float, channels: int, backend: "Backend") -> Maker:
        return lambda seed: KnownSystems(dt)


def simulate_controls(battery: Battery, probes: Probes, seeds: list[int], units: int) -> xr.Dataset:
    """A tile that has a dimension `system` in place of gain and noise.

    Their exponent is taken among the network's number of `units`, since a tangent needs time to
    find the one direction that grows. Their choices need only two.
    """
    battery = battery.model_copy(update={"readout": "own", "task": _CONTEXT})
    tile = simulate_tile(
        [],
        _Known(),
        battery,
        probes.model_copy(update={"nudge_sizes": [], "keep_trials": 0}),
        Grid.model_construct(gains=list(range(len(SYSTEMS))), noises=[0]),
        seeds,
        Hardware(device="cpu"),
        Saves(),
    )
    systems = quantity("system", list(SYSTEMS), "known system")
    tile = tile.isel(noise=0, drop=True).rename(gain="system").assign_coords(system=systems)
    exponents = np.stack([_exponents(battery, seed, max(2, units)) for seed in seeds])
    return tile.assign(ftle=tile["ftle"].copy(data=exponents))


def _exponents(battery: Battery, seed: int, units: int) -> np.ndarray:
    """Each system's. It is the same from any state, so none need settle."""
    systems = torch.arange(len(SYSTEMS), dtype=torch.float32)
    network, cells = KnownSystems(battery.dt, units), Cells(systems, 0 * systems)
    starts = systems.new_zeros(len(cells), _TANGENTS, units)
    trials = Trials(network, task_of(battery), battery, cells, seed, "", range(_TANGENTS), starts)
    return silent_exponent(trials, battery.chaos_time).mean(-1).numpy()
