"""Loading single networks from Python."""

from pathlib import Path

import numpy as np
import xarray as xr
from torch import nn

from leeway.errors import LeewayError
from leeway.store.formats import load
from leeway.sweeps.stacking import at_point
from leeway.training.models.modules import as_module
from leeway.training.models.perceptron import Perceptron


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
    network = Perceptron.from_json(dataset.attrs["network"])
    module = as_module(network, weights.values)
    if network.classifies and "output" in dataset.dims:
        vars(module)["class_names"] = dataset["output"].values.tolist()
    return module
