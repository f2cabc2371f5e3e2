"""The training job: a block of seeds of one target, at every dropout."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves
from leeway.training.engines.problem import Problem, share_of, tensor_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen

_PROGRESS = np.arange(11) / 10


def train_block(
    data: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    doublings = 2 ** np.arange(regimen.max_rounds.bit_length())
    with computing_on(hardware) as backend:
        problem = Problem.of(data, architecture, regimen, backend.device)
        trainer = Trainer(problem, backend)
        rule, history = trainer.converge(problem.first_runs(seeds), saves)

        ends = rule.rounds[:, None]
        tenths = share_of(ends, _PROGRESS)
        rounds = np.hstack([tenths, np.where(doublings <= ends, doublings, -1)])
        weights = torch.cat(
            [trainer.follow(history.latest(at), at[:, None], Saves()) for at in rounds.T], 1
        )
        reached = weights[torch.from_numpy(rounds >= 0)]
        loss, test_loss = np.full((2, *rounds.shape), np.nan, np.float32)
        loss[rounds >= 0] = trainer.losses(reached, problem.inputs, problem.targets).cpu()
        if data.attrs["holds_out"]:
            held_out = (
                tensor_of(data[name], backend.device) for name in ("test_inputs", "test_outputs")
            )
            test_loss[rounds >= 0] = trainer.losses(reached, *held_out).cpu()
        else:
            test_loss = loss

    def per_run(dims: str, values: np.ndarray, long_name: str) -> xr.Variable:
        values = values.reshape(len(regimen.dropout), len(seeds), *values.shape[1:])
        return quantity(f"dropout seed {dims}", values, long_name)

    variables = {
        "rounds": per_run("", rule.rounds, "rounds of training"),
        "converged": per_run("", rule.converged, "stopped for want of progress"),
        "round_loss": per_run("round", rule.losses, "mean batch loss"),
        "checkpoint_round": per_run("progress", tenths, "round of the checkpoint"),
    }
    for name, dims, values, long_name in [
        ("weights", "weight", weights.cpu().numpy(), "weights and biases"),
        ("loss", "", loss, "training loss"),
        ("test_loss", "", test_loss, "held-out loss"),
    ]:
        late, early = np.split(values, [len(_PROGRESS)], axis=1)
        variables[name] = per_run(f"progress {dims}", late, long_name)
        variables[f"early_{name}"] = per_run(f"early_round {dims}", early, long_name)
    return xr.Dataset(
        variables,
        {
            "dropout": quantity("dropout", regimen.dropout, "dropout"),
            "seed": quantity("seed", seeds, "seed"),
            "progress": quantity("progress", _PROGRESS, "share of training"),
            "round": quantity("round", np.arange(rule.rounds.max()) + 1, "round"),
            "early_round": quantity("early_round", doublings, "round"),
        },
        provenance(**backend.origin()) | {"network": problem.network.to_json()},
    )
