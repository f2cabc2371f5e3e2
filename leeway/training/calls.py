"""Loading single networks from Python."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from torch import nn

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.store.datasets import read_dataset
from leeway.store.formats import load
from leeway.sweeps.stacking import at_point
from leeway.training.models.modules import as_module
from leeway.training.models.own import Recipe
from leeway.training.models.perceptron import Perceptron


def load_network(
    results: xr.Dataset | str | Path,
    seed: int,
    dropout: float | None = None,
    progress: float = 1,
    round: int | None = None,
    model: Callable[..., nn.Module] | str | None = None,
) -> nn.Module:
    """A stored checkpoint as a module: at a share of training, or at round 1, 2, 4, 8 and so on.

    `dropout` defaults to the first rate that was trained. Your own model is made by the function
    that the dataset names, whose file is run, unless you pass it as `model`.
    """
    dataset = at_point(results if isinstance(results, xr.Dataset) else load(results))
    has_weights = "weights" in dataset or "weights_file" in dataset
    if not has_weights or not {"dropout", "seed", "progress"} <= set(dataset.dims):
        raise LeewayError(
            "results must be a whole training dataset, with nothing selected from it."
        )
    dropout = dataset["dropout"].values[0] if dropout is None else dropout
    stored = dataset if "weights" in dataset else _shard_of(dataset, seed)
    if round is not None and "early_weights" not in stored:
        raise LeewayError("These networks were trained elsewhere, so they have no rounds.")
    moment = {"progress": progress} if round is None else {"early_round": round}
    weights = stored["weights" if round is None else "early_weights"]
    vector = _selected(weights, seed=seed, dropout=dropout, **moment).values
    if not np.isfinite(vector).all():
        raise LeewayError(
            "This run had stopped, or its loss had stopped being finite, before then."
        )
    described = json.loads(dataset.attrs["network"])
    if "model" in described:
        call = _maker(model or dataset.encoding.get("model") or described["model"])
        module = _own_module(Recipe.from_json(dataset.attrs["network"], call), vector, dropout)
    else:
        module = as_module(Perceptron.from_json(dataset.attrs["network"]), vector)
    if dataset.attrs["form"] == "classes" and "output" in dataset.dims:
        vars(module)["class_names"] = dataset["output"].values.tolist()
    return module


def _selected(values: xr.DataArray, **wanted: float) -> xr.DataArray:
    for dim, value in wanted.items():
        found = np.flatnonzero(np.isclose(values[dim], float(value), rtol=0, atol=1e-9))
        if not found.size:
            raise LeewayError(
                f"Nothing is stored for {dim} {value}; there is {values[dim].values}."
            )
        values = values.isel({dim: found[0]})
    return values


def _shard_of(dataset: xr.Dataset, seed: int) -> xr.Dataset:
    name = _selected(dataset["weights_file"], seed=seed).item()
    for folder in *Path(dataset.encoding.get("source", "")).parents, Path():
        if (folder / name).is_file():
            return read_dataset(folder / name)
    raise LeewayError(
        f"The weights of this large model are in {name}, which is not in the dataset's results"
        " folder. Load the dataset from there, or run its study again."
    )


def _maker(model: object) -> Call:
    try:
        return Call.parse(model)
    except LeewayError as error:
        raise LeewayError(
            f"This dataset's model is {model}, which cannot be found from here. Pass the function,"
            " or its file.py:function, as model=."
        ) from error


def _own_module(recipe: Recipe, vector: np.ndarray, dropout: float) -> nn.Module:
    flat = recipe.build(0)
    if flat.size != len(vector):
        raise LeewayError(
            f"The module from {recipe.model} has {flat.size:,} weights, and the stored one has"
            f" {len(vector):,}. Pass the function as it was then, as model=."
        )
    flat.load(torch.tensor(vector))
    flat.set_dropout(float(dropout))
    vars(flat.module)["classifies"] = recipe.classifies
    return flat.module
