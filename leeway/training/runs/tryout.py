"""Trying the user's code while planning, to refuse what would fail and to see what it loads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch.utils.flop_counter import FlopCounterMode

from leeway.compute.devices import Backend
from leeway.compute.streams import CPU, stream_keys
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.training.alignment.model import Model
from leeway.training.datasets import BatchReader
from leeway.training.measures.own_metric import own_metric
from leeway.training.measures.pair_maker import PairMaker
from leeway.training.models.learner import Learner
from leeway.training.models.own import OwnNetwork
from leeway.training.runs.compare import Metric, says
from leeway.training.runs.elsewhere import vector_in
from leeway.training.runs.problems import problem_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen

_BATCH = 4


def try_model(
    data: xr.Dataset,
    architecture: Architecture,
    regimen: Regimen,
    sets_dropout: bool,
    dataset: Call | None,
    paths: list[Path],
) -> dict[str, Any]:
    """Returns the fields of `costs.Size`, if the model is the user's."""
    learner = Learner.of(data.isel(row=slice(2 * _BATCH)), architecture)
    network, found = learner.network, {}
    by_batch = "dataset_rows" in data.attrs
    if isinstance(network, OwnNetwork):
        inputs, _ = learner.rows()
        _require_all_in_its_state(network, inputs)
        rates = _dropout_rates(network, regimen.dropout if sets_dropout else None)
        regimen = regimen.model_copy(update={"dropout": rates})
        with FlopCounterMode(display=False) as counter:
            list(network.scores(network.flat.vector(), inputs))
        found = {
            "rows": int(data.attrs.get("dataset_rows", data.sizes["row"])),
            "data_bytes": data.nbytes,
            "weights": network.size,
            "operations": max(counter.get_total_flops() // len(inputs), 2 * network.size),
            "tensors": len(list(network.flat.module.parameters())),
            "dropout": rates,
            "by_batch": by_batch,
        }
    for path in paths:
        learner.loss(vector_in(path, learner), *learner.rows())
    if not paths:
        _require_repeats(learner, architecture, regimen.model_copy(update={"batch_size": _BATCH}))
    if by_batch and dataset and not paths:
        BatchReader(dataset, data).items.outputs()  # so that every file which it opens is seen
    return found


def try_metrics(data: xr.Dataset, architecture: Architecture, metrics: list[Metric]) -> None:
    aligns = any(says(metric, "ALIGNS") for metric in metrics)
    learner = Learner.of(data, architecture)
    network, maker = learner.network, PairMaker(learner, aligns)
    if isinstance(network, OwnNetwork):
        weights = network.starts([0, 1], "init")
        if metrics:
            with maker.naming_the_model():
                _require_copies_stand_alone(network, weights[1], learner.rows(most=_BATCH)[0])
    else:
        weights = network.random_weights(stream_keys([0, 1], "init"), he=True)
    with maker.naming_the_model():
        pairs = maker(weights.numpy(), np.array([[0, 1]]))
    for metric in metrics:
        if isinstance(metric, Call):
            own_metric(metric)(pairs)


def _require_all_in_its_state(network: OwnNetwork, inputs: torch.Tensor) -> None:
    other = replace(network, flat=network.recipe.build(1))
    weights = other.flat.vector()
    if other.size != network.size or not all(
        map(torch.equal, network.scores(weights, inputs), other.scores(weights, inputs))
    ):
        raise LeewayError(
            f"Two modules from {network.recipe.model} give other outputs with the same state_dict."
            " Keep whatever is drawn at random as a parameter, or with register_buffer."
        )


def _require_copies_stand_alone(
    network: OwnNetwork, weights: torch.Tensor, inputs: torch.Tensor
) -> None:
    """Comparisons run copies, and a closure in a copy still calls the original's layers."""
    copy, state = Model(network.flat.module), network.flat.state(weights.numpy())
    outputs = []
    for in_original in torch.zeros_like(weights), weights:
        network.flat.load(in_original)
        outputs.append(copy.outputs(state, network.recipe.fed(inputs)))
    if not torch.equal(*outputs):
        raise LeewayError(
            "A copy of the module still uses the original's weights. Where a lambda, a hook or an"
            " inner function refers to the module's layers, make it a method."
        )


def _require_repeats(learner: Learner, architecture: Architecture, regimen: Regimen) -> None:
    """A round gives the same bits after another run's, or twins and resuming would be wrong."""
    regimen = regimen.model_copy(update={"dropout": regimen.dropout[-1:]})
    trainer = Trainer(problem_of(learner, architecture, regimen, None, CPU), Backend(CPU, "torch"))
    runs = trainer.problem.first_runs([0, 1]).select(np.array([0, 1, 0]))
    trainer.advance(runs)
    if not np.array_equal(runs.state[0], runs.state[2], equal_nan=True):
        raise LeewayError(
            f"Training with {' and '.join(map(str, learner.calls))} does not repeat. Keep whatever"
            " changes in training with register_buffer, and draw random numbers only from the"
            " global generators of torch, numpy or random, which Leeway seeds."
        )


def _dropout_rates(network: OwnNetwork, wanted: list[float] | None) -> list[float]:
    """Those that are wanted, if the model can have them, or else the highest that it has."""
    own = network.flat.highest_dropout
    if wanted and wanted != [own] and not network.flat.scales_dropout:
        raise LeewayError(
            f"`dropout` sets the rate of dropout layers, and {network.recipe.model} has"
            f" {'dropout outside them' if own else 'none'}. Use those, or set `dropout: [{own:g}]`,"
            " or sweep an argument of the model."
        )
    return wanted or [own]
