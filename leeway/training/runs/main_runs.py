"""The training job: a block of seeds of one target, at every dropout."""

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.config.user_code import Call
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves
from leeway.training.engines.problem import share_of
from leeway.training.models.learner import Learner
from leeway.training.runs.blocks import lengths, storage_of
from leeway.training.runs.problems import problem_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen

_PROGRESS = np.arange(11) / 10


def train_block(
    data: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    dataset: Call | None,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    doublings = 2 ** np.arange(regimen.most_rounds.bit_length())
    known = [*share_of(np.array(regimen.rounds), _PROGRESS), *doublings] if regimen.rounds else []
    with computing_on(hardware) as backend:
        learner = Learner.of(data, architecture, backend.device)
        problem = problem_of(learner, architecture, regimen, dataset, backend.device)
        trainer = Trainer(problem, backend)
        rule, history = trainer.converge(problem.first_runs(seeds), saves, list(map(int, known)))

        ends = rule.rounds[:, None]
        tenths = share_of(ends, _PROGRESS)
        rounds = np.hstack([tenths, np.where(doublings <= ends, doublings, -1)])
        checkpoints = torch.cat(
            [trainer.follow(history.latest(at), at[:, None], Saves()) for at in rounds.T], 1
        )
        del history
        weights = checkpoints.cpu().numpy()
        loss = test_loss = _losses(trainer, checkpoints, rounds, learner.rows())
        if data.attrs["holds_out"]:
            test_loss = _losses(trainer, checkpoints, rounds, learner.rows("test_"))
        has_classes, last = learner.criterion.has_classes, len(_PROGRESS) - 1
        accuracy = learner.accuracies(weights[:, last]) if has_classes else None

    def per_run(dims: str, values: np.ndarray, long_name: str) -> xr.Variable:
        values = values.reshape(len(regimen.dropout), len(seeds), *values.shape[1:])
        return quantity(f"dropout seed {dims}", values, long_name)

    variables = {
        "rounds": per_run("", rule.rounds, "rounds of training"),
        "converged": per_run("", rule.converged, "stopped for want of progress, or after `rounds`"),
        "round_loss": per_run("round", rule.losses, "mean batch loss"),
        "checkpoint_round": per_run("progress", tenths, "round of the checkpoint"),
    }
    if accuracy is not None:
        variables["accuracy"] = per_run("", accuracy, "held-out accuracy")
    norms = lengths(weights[:, last + 1 :, : learner.network.parameter_count])
    variables["early_norm"] = per_run("early_round", norms, "length of the weights")
    for name, dims, values, long_name in [
        ("weights", "weight", weights, "weights and biases"),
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
        provenance(**backend.origin())
        | {"network": learner.network.to_json()}
        | storage_of(learner.network, "weights", "early_weights"),
    )


def _losses(
    trainer: Trainer, checkpoints: Tensor, rounds: np.ndarray, rows: tuple[Tensor, Tensor]
) -> np.ndarray:
    """At (run, checkpoint) rounds, or NaN at -1. In a short run many checkpoints are one round."""
    reached = np.argwhere(rounds >= 0)
    moments = reached[:, 0] * (rounds.max() + 1) + rounds[rounds >= 0]
    _, firsts, repeats = np.unique(moments, return_index=True, return_inverse=True)
    losses = np.full(rounds.shape, np.nan, np.float32)
    distinct = checkpoints[tuple(torch.from_numpy(reached[firsts].T))]
    losses[rounds >= 0] = trainer.losses(distinct, *rows).cpu().numpy()[repeats]
    return losses
