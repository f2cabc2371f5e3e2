"""Aligning, comparing and loading single networks from Python."""

from importlib import import_module
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from numpy.typing import ArrayLike
from torch import Tensor, nn

from leeway.config.kinds import names_in
from leeway.errors import LeewayError
from leeway.store.formats import load
from leeway.sweeps.stacking import at_point
from leeway.training import metrics
from leeway.training.measures.pairs import Pairs
from leeway.training.models.modules import as_module, read_modules, with_order
from leeway.training.models.perceptron import Perceptron

_ONE_PAIR = np.array([[0, 1]])


def align(a: nn.Sequential, b: nn.Sequential) -> nn.Sequential:
    """A copy of b that computes the same function, with its hidden units permuted to match a's."""
    pairs = Pairs(*read_modules(a, b), _ONE_PAIR, torch.empty(0), torch.empty(0))
    return with_order(b, [units[0] for units in pairs.best_order])


def distance(
    a: nn.Sequential,
    b: nn.Sequential,
    metric: str = "aligned",
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
) -> float:
    """The distance between two networks of one shape.

    `function` and `cka` need `inputs`. `barrier` also needs the `targets` of its squared error.
    """
    if metric not in names_in(metrics):
        raise LeewayError(
            f"There is no metric {metric!r}; choose from {', '.join(names_in(metrics))}."
        )
    network, weights = read_modules(a, b)
    definition = import_module(f"{metrics.__name__}.{metric}")
    for name in getattr(definition, "NEEDS", []):
        if {"inputs": inputs, "targets": targets}[name] is None:
            raise LeewayError(f"The {metric} metric needs {name}=.")
    x, y = _rows("inputs", inputs, network.widths[0]), _rows("targets", targets, network.widths[-1])
    if metric == "barrier" and len(x) != len(y):
        raise LeewayError(f"There are {len(x)} inputs but {len(y)} targets.")
    return float(definition.measure(Pairs(network, weights, _ONE_PAIR, x, y))[0][0])


def load_network(
    results: xr.Dataset | str | Path,
    seed: int,
    dropout: float | None = None,
    progress: float = 1,
    round: int | None = None,
) -> nn.Sequential:
    """A stored checkpoint as a module: at a share of training, or at round 1, 2, 4, 8 and so on.

    `dropout` defaults to the first rate that was trained.
    """
    dataset = at_point(results if isinstance(results, xr.Dataset) else load(results))
    if "early_weights" not in dataset or not {"dropout", "seed", "progress"} <= set(dataset.dims):
        raise LeewayError(
            "results must be a whole training dataset, with nothing selected from it."
        )
    weights = dataset["weights" if round is None else "early_weights"]
    wanted = {"seed": seed, "dropout": dataset["dropout"].values[0] if dropout is None else dropout}
    for dim, value in (
        wanted | ({"progress": progress} if round is None else {"early_round": round})
    ).items():
        found = np.flatnonzero(np.isclose(weights[dim], float(value), rtol=0, atol=1e-9))
        if not found.size:
            raise LeewayError(
                f"Nothing is stored for {dim} {value}; there is {weights[dim].values}."
            )
        weights = weights.isel({dim: found[0]})
    if not np.isfinite(weights).all():
        raise LeewayError(
            "This run had stopped, or its loss had stopped being finite, before then."
        )
    return as_module(Perceptron.from_json(dataset.attrs["network"]), weights.values)


def _rows(name: str, values: ArrayLike | None, width: int) -> Tensor:
    if values is None:
        return torch.empty(0)
    rows = (
        values.detach().cpu()
        if isinstance(values, Tensor)
        else torch.from_numpy(np.array(values, float))
    )
    if not rows.ndim or not len(rows) or rows[0].numel() != width:
        raise LeewayError(f"{name} has shape {tuple(rows.shape)}; it should be (rows, {width}).")
    return rows.reshape(len(rows), width).double()
