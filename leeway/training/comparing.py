"""`leeway.distance`: the study's metrics, between two modules of the user's."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

from leeway.config.kinds import names_in
from leeway.errors import LeewayError
from leeway.training import metrics
from leeway.training.alignment import arguments
from leeway.training.alignment.calls import symmetry_to_align_by
from leeway.training.alignment.given_targets import criterion_for, read_targets
from leeway.training.alignment.inputs import count_rows, some_rows
from leeway.training.alignment.path import Score
from leeway.training.alignment.states import state_of
from leeway.training.measures.module_pairs import ModulePairs
from leeway.training.models.criterion import Criterion
from leeway.training.models.perceptron import SAMPLED_ROWS

_ONE_PAIR = np.array([[0, 1]])


@torch.inference_mode(False)
def distance(
    a: nn.Module,
    b: nn.Module,
    metric: str = "aligned",
    inputs: Any = None,
    targets: Any = None,
    loss: str | Score | None = None,
    training_inputs: Any = None,
) -> float:
    """The distance between two networks of one shape, as the study measures it.

    Metrics that run or align the networks need `inputs`, though a `Sequential` perceptron is
    aligned without. Barriers also need `targets`. Classifiers are compared by their probabilities
    and cross-entropy. Those from `load_network`, and any that end in a softmax, are known as such;
    for another that gives logits, pass `loss="cross_entropy"`. Along a path, batch norm measures
    its statistics on `training_inputs`, or else on `inputs`.
    """
    if metric not in names_in(metrics):
        raise LeewayError(
            f"There is no metric {metric!r}; choose from {', '.join(names_in(metrics))}."
        )
    definition = import_module(f"{metrics.__name__}.{metric}")
    needs = getattr(definition, "NEEDS", [])
    for name in needs:
        if {"inputs": inputs, "targets": targets}[name] is None:
            raise LeewayError(f"The {metric} metric needs {name}=.")

    model = arguments.read_model(b)
    states = [arguments.state_for(model, a), state_of(b)]
    rows = arguments.given_or_made_up(b, inputs)
    pairs = ModulePairs(model, states, _ONE_PAIR, rows, None, Criterion())
    if training_inputs is not None:
        pairs.statistics_from = some_rows(arguments.read_inputs(b, training_inputs), SAMPLED_ROWS)
    if rows is not None:
        arguments.check_runs_alike(model, a, states[0], rows)
    if getattr(definition, "ALIGNS", False):
        pairs.symmetry = symmetry_to_align_by(model, rows)
    if needs:
        _prepare_to_run(pairs, definition, (a, b), targets, loss)
    if np.isnan(value := definition.measure(pairs)[0][0]):
        raise LeewayError(
            f"The {metric} metric is not defined for these networks: what they compute is not"
            " finite, or they have no hidden layer to compare."
        )
    return float(value)


def _prepare_to_run(
    pairs: ModulePairs, metric: ModuleType, modules: Sequence[nn.Module], targets: Any, loss: Any
) -> None:
    """Give the pairs their criterion and targets, once a few rows have shown what comes out."""
    count, example = count_rows(pairs.inputs), some_rows(pairs.inputs, 16)
    if count < (fewest := getattr(metric, "FEWEST_ROWS", 1)):
        raise LeewayError(f"This metric needs at least {fewest} rows of inputs.")
    outputs = pairs.model.outputs(pairs.states[0], example)
    counts_classes = getattr(metric, "NEEDS_CLASSES", False)
    pairs.criterion = criterion_for(modules, outputs, targets, loss, counts_classes)
    if "targets" in metric.NEEDS:
        pairs.targets = read_targets(modules, outputs, targets, pairs.criterion)
        if count != len(pairs.targets):
            raise LeewayError(f"There are {count} inputs but {len(pairs.targets)} targets.")
