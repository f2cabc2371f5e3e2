"""Running a network without a task."""

import numpy as np
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures.following import Measures
from leeway.decision.measures.trials import in_parts
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Grid, Procedure
from leeway.store.saves import Saves


def free_run(
    made: list[xr.Dataset],
    source: Source,
    procedure: Procedure,
    grid: Grid,
    trials: int,
    steps: int,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    def measure(network: Network, cells: Cells, seed: int) -> Measures:
        states = []
        for part in in_parts(network, procedure, cells, seed, "trials", trials):
            state = part.normal("start")
            part.finish(state, part.silence(steps * procedure.dt), "settle")
            states.append(state.cpu().numpy())
        return {"state": ("cell trial unit", np.concatenate(states, 1), "state at the end", "1")}

    return over_grid(measure, source, made, procedure, trials, grid, seeds, hardware, saves)
