"""Running a network without a task."""

import numpy as np
import xarray as xr

from leeway.base_settings import Hardware
from leeway.decision.network import Cells, Network
from leeway.decision.settings import Grid, Source, Task
from leeway.decision.sweep import Measures, sweep
from leeway.decision.trials import in_parts
from leeway.saves import Saves


def free_run(
    *learned: xr.Dataset,
    source: Source,
    task: Task,
    grid: Grid,
    trials: int,
    steps: int,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    def measure(network: Network, cells: Cells, seed: int) -> Measures:
        states = []
        for part in in_parts(network, task, cells, seed, "trials", trials):
            state = part.normal("start")
            part.finish(state, part.silence(steps * task.dt), "settle")
            states.append(state.cpu().numpy())
        return {"state": ("trial unit", np.concatenate(states, 1), "state at the end")}

    return sweep(measure, source, learned, task, trials, grid, seeds, hardware, saves)
