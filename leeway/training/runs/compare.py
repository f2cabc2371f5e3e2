"""The comparison jobs: how far seeds are from each other, and twins from their main runs."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.progress import progress
from leeway.config.user_code import Call
from leeway.jobs.code import Code
from leeway.store.datasets import join, quantity
from leeway.training.measures.controls import ENSEMBLES, built_ensembles
from leeway.training.measures.own_metric import own_metric
from leeway.training.measures.pairs import Pairs
from leeway.training.models.perceptron import Perceptron

Metric = Code | Call


def compare_seeds(
    data: xr.Dataset, blocks: list[xr.Dataset], metrics: list[Metric], partners: int
) -> xr.Dataset:
    weights = join([block[["weights"]] for block in blocks], "seed")["weights"]
    members = pairs_of(weights.sizes["seed"], partners)
    whole, by_layer = _measure(data, blocks[0], weights.values, members, metrics)
    seeds = weights["seed"].values[members]
    found = xr.Dataset(
        {
            "distance": quantity("dropout metric pair progress", whole, "distance"),
            "layer_distance": quantity("dropout metric pair progress layer", by_layer, "distance"),
        },
        {
            "metric": _names(metrics),
            "layer": quantity("layer", np.arange(by_layer.shape[-1]) + 1, "layer"),
            "first_seed": quantity("pair", seeds[:, 0], "first seed of the pair"),
            "second_seed": quantity("pair", seeds[:, 1], "second seed of the pair"),
        },
    )
    for metric in metrics:
        if isinstance(metric, Code) and metric.file_name == "relative" and len(members):
            found = found.merge(_controls(data, blocks[0], weights, members, metric))
    return found


def _controls(
    data: xr.Dataset, block: xr.Dataset, weights: xr.DataArray, members: np.ndarray, metric: Code
) -> xr.Dataset:
    network = Perceptron.from_json(block.attrs["network"])
    rows = torch.tensor(data["test_inputs"].values), torch.tensor(data["test_outputs"].values)
    starts = Pairs(network, weights[0, :, 0].values, members, *rows)
    trained = next(each for each in weights[0, 0].values[::-1] if np.isfinite(each).all())
    ensembles = built_ensembles(starts, trained, weights["seed"].values.tolist())
    distances = [metric.load()(pairs)[0] for pairs in ensembles]
    return xr.Dataset(
        {"control_distance": quantity("ensemble pair", distances, "relative distance")},
        {"ensemble": quantity("ensemble", ENSEMBLES, "built ensemble")},
    )


def compare_twins(
    data: xr.Dataset, block: xr.Dataset, twins: xr.Dataset, *, metrics: list[Metric]
) -> xr.Dataset:
    # All twins at once, so that what is worked out about a main run serves them all.
    count, kinds = block.sizes["seed"], twins.sizes["twin"]
    weights = np.concatenate([twins["main_weights"].values, *twins["weights"].values], 1)
    members = np.column_stack([np.tile(np.arange(count), kinds), count + np.arange(kinds * count)])
    whole = _measure(data, block, weights, members, metrics)[0]
    distances = whole.reshape(*whole.shape[:2], kinds, count, -1).swapaxes(1, 2)
    early = twins["main_early_weights"].values.astype(np.float64)
    gaps = [np.linalg.norm(twin - early, axis=-1) for twin in twins["early_weights"].values]
    name = "distance from the main run"
    return xr.Dataset(
        {
            "twin_distance": quantity("dropout twin metric seed progress", distances, name),
            "twin_gap": quantity("dropout twin seed early_round", np.stack(gaps, 1), f"raw {name}"),
        },
        {"twin": twins["twin"], "seed": block["seed"], "metric": _names(metrics)},
        twins.attrs,
    )


def pairs_of(count: int, partners: int) -> np.ndarray:
    """(pair, 2) indices: all pairs, or a sample in which everyone has `partners` partners."""
    if count - 1 <= partners:
        return np.column_stack(np.triu_indices(count, 1))
    first = np.repeat(np.arange(count), partners // 2)
    second = (first + np.tile(np.arange(partners // 2) + 1, count)) % count
    return np.sort(np.column_stack([first, second]), 1)


def _measure(
    data: xr.Dataset,
    block: xr.Dataset,
    weights: np.ndarray,
    members: np.ndarray,
    metrics: list[Metric],
) -> tuple[np.ndarray, np.ndarray]:
    """Distances between (dropout, member, progress, weight) networks, whole and by layer."""
    network = Perceptron.from_json(block.attrs["network"])
    rows = torch.tensor(data["test_inputs"].values), torch.tensor(data["test_outputs"].values)
    functions = [m.load() if isinstance(m, Code) else own_metric(m) for m in metrics]
    costly = [isinstance(m, Code) and getattr(m.home(), "COSTLY", False) for m in metrics]
    dropouts, _, checkpoints, _ = weights.shape
    whole = np.full((dropouts, len(metrics), len(members), checkpoints), np.nan)
    by_layer = np.full((*whole.shape, len(network.widths) - 1), np.nan, np.float32)
    with progress("comparing", dropouts * checkpoints, "checkpoint") as bar:
        for dropout, checkpoint in np.ndindex(dropouts, checkpoints):
            finite = np.isfinite(weights[dropout, :, checkpoint]).all(1)
            defined = finite[members].all(1)
            vectors = np.where(finite[:, None], weights[dropout, :, checkpoint], 0)
            pairs = Pairs(network, vectors, members[defined], *rows)
            key_moment = checkpoint in (0, checkpoints // 2, checkpoints - 1)
            for index, function in enumerate(functions):
                if defined.any() and (key_moment or not costly[index]):
                    at = dropout, index, defined, checkpoint
                    whole[at], by_layer[at] = function(pairs)
            bar.update()
    return whole, by_layer


def _names(metrics: list[Metric]) -> xr.Variable:
    names = [metric.file_name if isinstance(metric, Code) else metric.name for metric in metrics]
    return quantity("metric", np.array(names, str), "metric")
