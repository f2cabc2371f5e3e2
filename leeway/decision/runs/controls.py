"""The known systems, put through a network's own experiments with its own seeds and settings."""

from typing import TYPE_CHECKING

import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.models.known import SYSTEMS, KnownSystems
from leeway.decision.networks.kind import Maker, Source
from leeway.decision.runs.battery import simulate_tile
from leeway.decision.settings import Battery, Grid, Probes
from leeway.jobs.code import Code
from leeway.store.datasets import quantity
from leeway.store.saves import Saves

if TYPE_CHECKING:
    from leeway.compute.devices import Backend

_CONTEXT = Code("leeway.decision.tasks.context", "make")


class _Known(Source):
    def build(self, made: list[xr.Dataset], dt: float, channels: int, backend: "Backend") -> Maker:
        return lambda seed: KnownSystems(dt)


def simulate_controls(battery: Battery, probes: Probes, seeds: list[int]) -> xr.Dataset:
    """A tile that has a dimension `system` in place of gain and noise."""
    tile = simulate_tile(
        [],
        _Known(),
        battery.model_copy(update={"readout": "own", "task": _CONTEXT}),
        probes.model_copy(update={"nudge_sizes": [], "keep_trials": 0}),
        Grid.model_construct(gains=list(range(len(SYSTEMS))), noises=[0]),
        seeds,
        Hardware(device="cpu"),
        Saves(),
    )
    systems = quantity("system", list(SYSTEMS), "known system")
    return tile.isel(noise=0, drop=True).rename(gain="system").assign_coords(system=systems)
