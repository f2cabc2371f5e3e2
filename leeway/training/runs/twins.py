"""The job that trains twins: runs that differ from their seed's main run in one thing."""

import numpy as np
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.compute.streams import stream_keys
from leeway.config.base import Hardware
from leeway.store.datasets import quantity
from leeway.store.saves import Saves
from leeway.training.engines.problem import Problem, Runs, share_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen, Twins


def train_twins(
    data: xr.Dataset,
    block: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    twins: Twins,
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    """The twins' weights at the rounds of their main runs' checkpoints."""
    seeds, ends = block["seed"].values.tolist(), block["rounds"].values.ravel()
    early = block["early_round"].values
    rounds = np.hstack(
        [
            block["checkpoint_round"].values.reshape(len(ends), -1),
            np.where(early <= ends[:, None], early, -1),
        ]
    )
    # Each twin, and the share of training at which it is nudged.
    kinds = {str(name): 0.0 if name == "nudge" else None for name in twins.twins}
    if "nudge" in kinds:
        kinds |= {f"nudge_{100 * share:g}": share for share in twins.late_nudges}

    with computing_on(hardware) as backend:
        problem = Problem.of(data, architecture, regimen, backend.device)
        runs = Runs.stack([problem.first_runs(seeds, redrawn=name) for name in kinds])
        keys = stream_keys(seeds * len(regimen.dropout), "nudge", backend.device)
        # Not the biases: they start at exactly 0, on ReLU's kink, where any nudge is a large one.
        nudges = twins.nudge_size * problem.network.random_weights(keys).repeat(len(kinds), 1)
        when = [
            np.full(len(ends), -1) if at is None else share_of(ends, at) for at in kinds.values()
        ]
        trainer = Trainer(problem, backend)
        weights = trainer.follow(
            runs, np.tile(rounds, (len(kinds), 1)), saves, (np.concatenate(when), nudges)
        )

    values = (
        weights.cpu()
        .numpy()
        .reshape(len(kinds), len(regimen.dropout), len(seeds), *weights.shape[1:])
    )
    tenths, doublings = np.split(values, [block.sizes["progress"]], axis=3)
    return xr.Dataset(
        {
            "weights": quantity("twin dropout seed progress weight", tenths, "weights and biases"),
            "early_weights": quantity(
                "twin dropout seed early_round weight", doublings, "weights and biases"
            ),
        },
        {"twin": quantity("twin", list(kinds), "what differs from the main run")},
    )
