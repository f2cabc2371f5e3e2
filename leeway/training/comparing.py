"""Aligning and comparing two networks from Python."""

from importlib import import_module
from typing import get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from leeway.config.kinds import names_in
from leeway.errors import LeewayError
from leeway.readers.arrays import as_array
from leeway.training import metrics
from leeway.training.alignment.calls import align
from leeway.training.measures.perceptron_pairs import PerceptronPairs
from leeway.training.models.modules import UserNetwork, outputs_of, read_pair
from leeway.training.settings import Loss

_ONE_PAIR = np.array([[0, 1]])
_NO_ROWS = torch.empty(0)


def distance(
    a: nn.Sequential,
    b: nn.Sequential,
    metric: str = "aligned",
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    loss: Loss | None = None,
) -> float:
    """The distance between two networks of one shape, as the study measures it.

    `function` and `cka` need `inputs`, and `barrier` also `targets`. Classifiers are compared by
    their probabilities and cross-entropy. Those from `load_network`, and any that end in a softmax,
    are known as such; for another that gives logits, pass `loss="cross_entropy"`.
    """
    if metric not in names_in(metrics):
        raise LeewayError(
            f"There is no metric {metric!r}; choose from {', '.join(names_in(metrics))}."
        )
    first, second = read_pair(a, b)
    classifies = _classifies(first, second, loss)
    definition = import_module(f"{metrics.__name__}.{metric}")
    needs = getattr(definition, "NEEDS", [])
    for name in needs:
        if {"inputs": inputs, "targets": targets}[name] is None:
            raise LeewayError(f"The {metric} metric needs {name}=.")

    x = y = _NO_ROWS
    if "inputs" in needs:
        x = _rows("inputs", inputs, first.shape.widths[0])
        if len(x) < (fewest := getattr(definition, "FEWEST_ROWS", 1)):
            raise LeewayError(f"The {metric} metric needs at least {fewest} rows of inputs.")
    if "targets" in needs:
        y = _targets(targets, first, classifies)
        if len(x) != len(y):
            raise LeewayError(f"There are {len(x)} inputs but {len(y)} targets.")

    # A shared layer changes what can be aligned, but not the activity, which is all that CKA reads.
    if all(n.runs_as_perceptron if metric == "cka" else n.is_perceptron for n in (first, second)):
        shape = first.shape.as_classifier() if classifies else first.shape
        pairs = PerceptronPairs(shape, _weights(first, second), _ONE_PAIR, x, y)
        return float(definition.measure(pairs)[0][0])
    return _irregular_distance(first, second, metric, x, classifies)


def _weights(first: UserNetwork, second: UserNetwork) -> np.ndarray:
    return np.stack([first.weights, second.weights])


def _irregular_distance(
    first: UserNetwork, second: UserNetwork, metric: str, inputs: Tensor, classifies: bool
) -> float:
    """The metrics that are defined where a module does more than apply its own layers in turn."""
    if metric == "aligned":
        second = UserNetwork(align(first.module, second.module))
    if metric in ("raw", "aligned"):
        return float(np.linalg.norm(first.distinct_weights - second.distinct_weights))
    if metric == "function":
        a, b = (outputs_of(each.module, inputs) for each in (first, second))
        if classifies and not isinstance(first.shape.softmax, nn.Softmax):
            a, b = a.softmax(-1), b.softmax(-1)
        return (a - b).square().mean().sqrt().item()
    raise LeewayError(
        f"The {metric} metric is not defined for a network with a skip connection, a shared layer,"
        " or a forward or hook of its own; use raw, aligned or function."
    )


def _classifies(first: UserNetwork, second: UserNetwork, loss: Loss | None) -> bool:
    if loss is None:
        marked = any(getattr(each.module, "classifies", False) for each in (first, second))
        return marked or first.shape.softmax is not None
    if loss not in get_args(Loss):
        raise LeewayError(f"loss should be {' or '.join(get_args(Loss))}, not {loss!r}.")
    if loss == "cross_entropy" and first.shape.widths[-1] < 2:
        raise LeewayError(
            "cross_entropy needs an output for each class. To compare networks of one logit by"
            " their probabilities, end them in a Sigmoid and leave loss out."
        )
    return loss == "cross_entropy"


def _targets(values: ArrayLike | None, network: UserNetwork, classifies: bool) -> Tensor:
    """(row, output) targets. A classifier's may be its classes' names, or their positions."""
    given, width = _array("targets", values), network.shape.widths[-1]
    if width == 1 or given.shape[1:] not in [(), (1,)] or not given.ndim:
        return _rows("targets", given, width)
    if not classifies:
        raise LeewayError(
            f"targets has one value a row, for {width} outputs. If they are classes, pass"
            ' loss="cross_entropy".'
        )
    labels, label = np.unique([_spelled(each) for each in given.flat], return_inverse=True)
    by_position = [str(position) for position in range(width)]
    names = getattr(network.module, "class_names", by_position)
    # A table's classes are named column=value.
    for known in names, [name.partition("=")[2] for name in names], by_position:
        if set(labels) <= set(known):
            return torch.eye(width).double()[[known.index(each) for each in labels]][label]
    raise LeewayError(f"targets holds {labels[:10].tolist()}, but the classes are {names[:10]}.")


def _spelled(label: object) -> str:
    return str(int(label) if isinstance(label, np.floating) and label.is_integer() else label)


def _array(name: str, values: ArrayLike | None) -> np.ndarray:
    try:
        return as_array(values)
    except ValueError as error:
        raise LeewayError(f"{name} is not an array: {error}") from error


def _rows(name: str, values: ArrayLike | None, width: int) -> Tensor:
    rows = _array(name, values)
    if rows.dtype.kind not in "biuf":
        raise LeewayError(f"{name} must be real numbers.")
    if not rows.ndim or not len(rows) or rows[0].size != width:
        raise LeewayError(f"{name} has shape {rows.shape}; it should be (rows, {width}).")
    rows = rows.reshape(len(rows), width).astype(float)
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise LeewayError(f"{name} holds {rows[row, column]} in row {row}; leave such rows out.")
    return torch.from_numpy(rows)
