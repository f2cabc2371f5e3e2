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
from leeway.decision.measures.trials import cell_groups, trials_at_once
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.settings import Grid, Procedure
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves


def over_grid(
    measure: Callable[[Network, Cells, int], Measures],
    source: Source,
    made: list[xr.Dataset],
    procedure: Procedure,
    trials: int,
    grid: Grid,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    shape = len(seeds), len(grid.gains), len(grid.noises)
    with computing_on(hardware) as backend, progress("simulating", math.prod(shape), "cell") as bar:
        make = lru_cache(1)(source.build(made, procedure.dt, backend))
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
            network = make(seed)
            for group in cell_groups(network, procedure, cells, trials):
                parts.append(measure(network, group, seed))
                bar.update(len(group))
            if saves.is_due():
                saves.save(backend, count, (count, parts))

    variables = {}
    for name, (dims, first, long_name, units) in parts[0].items():
        values = np.concatenate([part[name][1] for part in parts]).reshape(*shape, *first.shape[1:])
        units = units.replace("TIME", source.time_unit(procedure))
        variables[name] = quantity(
            dims.replace("cell", "seed gain noise"), values, long_name, units
        )
    coordinates = {
        "seed": quantity("seed", seeds, "seed"),
        "gain": quantity("gain", grid.gains, "gain"),
        "noise": quantity("noise", grid.noises, "noise"),
    }
    return xr.Dataset(variables, coordinates, provenance(**backend.origin()))
