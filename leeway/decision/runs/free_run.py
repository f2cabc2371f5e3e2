"""Running a network without measuring it."""

import numpy as np
import torch
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures.following import Measures
from leeway.decision.measures.trials import Trials
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Grid, Procedure
from leeway.decision.tasks.task import task_of
from leeway.store.datasets import quantity
from leeway.store.saves import Saves


def free_run(
    made: list[xr.Dataset],
    source: Source,
    procedure: Procedure,
    grid: Grid,
    trials: int,
    steps: int,
    every: int | None,
    coherence: float | None,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    recorded = range(0, steps + 1, every) if every else range(0)

    def run(part: Trials) -> np.ndarray:
        """(cell, trial, stop, unit) states. The last stop is the end."""
        state, time = part.unsettled(), steps * procedure.dt
        if coherence is None or not steps:
            inputs = part.rest(time)
        else:
            inputs = part.shown(torch.full_like(part.sides, coherence), "frames", time)
        stops = part.run(state, inputs, "settle", [*recorded, steps])
        return np.stack([state.cpu().numpy().copy() for _ in stops], 2)

    def measure(bench: Trials) -> Measures:
        states = np.concatenate(list(map(run, bench.in_parts("trials", range(trials)))), 1)
        found: Measures = {"state": ("cell trial unit", states[:, :, -1], "state at the end", "1")}
        if every:
            found["trajectory"] = "cell trial time unit", states[:, :, :-1], "state", "1"
        return found

    task = task_of(procedure)
    result = over_grid(measure, source, made, task, procedure, trials, grid, seeds, hardware, saves)
    if every:
        times = (procedure.dt * np.array(recorded)).round(9)
        result["time"] = quantity("time", times, "time", source.time_unit(procedure))
    return result
