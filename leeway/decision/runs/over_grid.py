"""Taking a measurement for every seed and cell, and labelling the result."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.compute.progress import progress
from leeway.config.base import Hardware
from leeway.decision.measures.following import Measures
from leeway.decision.measures.trials import Trials, cell_groups, trials_at_once
from leeway.decision.models.network import Cells
from leeway.decision.networks.kind import Source
from leeway.decision.settings import Grid, Procedure
from leeway.decision.tasks.task import Task
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves


def over_grid(
    measure: Callable[[Trials], Measures],
    source: Source,
    made: list[xr.Dataset],
    task: Task,
    procedure: Procedure,
    trials: int,
    grid: Grid,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    source.check_tasks(procedure)  # from Python, no tryout has
    shape = len(seeds), len(grid.gains), len(grid.noises)
    with computing_on(hardware) as backend, progress("simulating", math.prod(shape), "cell") as bar:
        make = lru_cache(1)(source.build(made, procedure.dt, task.channels, backend))
        network = make(seeds[0])
        if network.engine == "torch":
            backend.use_torch()
        backend.vet(network.rehearsals(min(trials, trials_at_once(network))))
        axes = (
            torch.tensor(axis, dtype=torch.float32, device=backend.device)
            for axis in (grid.gains, grid.noises)
        )
        cells = Cells(*torch.cartesian_prod(*axes).T.contiguous())
        fresh: tuple[int, list[Measures]] = 0, []
        done, parts = saves.restore(backend) or fresh
        bar.update(done * len(cells))
        for count, seed in enumerate(seeds[done:], done + 1):
            network, found = make(seed), []
            for group in cell_groups(network, procedure, cells, trials):
                found.append(measure(Trials(network, task, procedure, group, seed)))
                bar.update(len(group))
            parts.append(_side_by_side(found))
            if saves.is_due():
                saves.save(backend, count, (count, parts))

    variables = {}
    for name, (dims, first, long_name, units) in parts[0].items():
        values = np.stack([part[name][1] for part in parts])
        if dims.startswith("cell"):
            values = values.reshape(*shape, *first.shape[1:])
        units = units.replace("TIME", source.time_unit(procedure))
        variables[name] = quantity(
            f"seed {dims.replace('cell', 'gain noise')}", values, long_name, units
        )
    coordinates = {
        "seed": quantity("seed", seeds, "seed"),
        "gain": quantity("gain", grid.gains, "gain"),
        "noise": quantity("noise", grid.noises, "noise"),
    }
    return xr.Dataset(variables, coordinates, provenance(**backend.origin()))


def _side_by_side(groups: list[Measures]) -> Measures:
    """Of one seed's groups of cells. What has no cells is the same in all."""
    joined = dict(groups[0])
    for name, (dims, _, long_name, units) in groups[0].items():
        if dims.startswith("cell"):
            joined[name] = (
                dims,
                np.concatenate([each[name][1] for each in groups]),
                long_name,
                units,
            )
    return joined
