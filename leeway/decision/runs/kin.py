"""The job that sets descendants' exponents beside those of controllers that were not selected."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.controller import SENSES, matrices
from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.decision.measures.following import silent_exponent
from leeway.decision.measures.trials import Trials
from leeway.decision.models.evolved import EvolvedNetwork
from leeway.decision.models.network import Cells
from leeway.decision.networks.evolved import Evolved
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import task_of
from leeway.store.datasets import quantity

_CONTROLLERS, _TRIALS = 4, 32  # of each group in a seed, and for each controller


def compare_kin(
    made: list[xr.Dataset], source: Evolved, procedure: Procedure, time: float, seeds: list[int]
) -> xr.Dataset:
    """At gain 1 and without noise, as they lived. A world of format 1 gives nothing to compare."""
    evolved, task = source.worlds(made), task_of(procedure)
    worlds = {seed: source.world_of(seed, evolved) for seed in seeds}
    if "drift_genome" not in worlds[seeds[0]]:
        return xr.Dataset()
    cell = Cells(*torch.tensor([[1.0], [0.0]], dtype=torch.float32))

    with computing_on(Hardware(device="cpu")) as backend:

        def exponent(genome: torch.Tensor, seed: int) -> float:
            usual = worlds[seed]["usual_senses"].values
            network = EvolvedNetwork.of(genome, source.input_senses, usual, backend)
            trials = Trials(network, task, procedure, cell, seed, "kin", range(_TRIALS))
            return silent_exponent(trials, time).mean().item()

        means = [
            {
                group: np.mean([exponent(genome, seed) for genome in genomes])
                for group, genomes in _groups(worlds[seed]).items()
            }
            for seed in seeds
        ]
    values = [list(each.values()) for each in means]
    return xr.Dataset(
        {"kin_ftle": quantity("seed kin", values, "largest Lyapunov exponent", "1/tick")},
        {"seed": quantity("seed", seeds, "seed"), "kin": quantity("kin", list(means[0]), "group")},
    )


def _groups(world: xr.Dataset) -> dict[str, torch.Tensor]:
    """(controller, gene) genomes. The last two are controls: no different, and surely lower."""
    count = min(_CONTROLLERS, max(1, world.sizes["sample"] // 2))
    founders, drift, descendants = (
        torch.tensor(world[name].values) for name in ("founder_genome", "drift_genome", "genome")
    )
    cut = drift[:count].clone()
    matrices(cut)[0][:, SENSES:-1] = 0
    return {
        "founders": founders[:count],
        "drift": drift[:count],
        "descendants": descendants[:count],
        "other drift": drift[-count:],
        "drift without loops": cut,
    }
