"""The comparison job: what all the seeds of one target do, and how far apart they are."""

from collections.abc import Sequence

import numpy as np
import torch
import xarray as xr

from leeway.progress import progress
from leeway.results import join, quantity
from leeway.training.behaviour import describe
from leeway.training.distances import METRICS, Pairs
from leeway.training.model import Perceptron
from leeway.training.settings import Comparison, Source
from leeway.training.targets import make_data


def compare(*blocks: xr.Dataset, source: Source, comparison: Comparison) -> xr.Dataset:
    network, data = Perceptron.from_json(blocks[0].attrs["network"]), make_data(source)
    weights = join([block[["weights"]] for block in blocks], "seed")["weights"]
    members = pairs_of(weights.sizes["seed"], comparison.partners)
    inputs = torch.from_numpy(data.test_inputs)

    dropouts, _, checkpoints, _ = weights.shape
    layers = len(network.widths) - 1
    whole = np.full((dropouts, len(comparison.metrics), len(members), checkpoints), np.nan)
    by_layer = np.full((*whole.shape, layers), np.nan, np.float32)
    with progress("comparing", dropouts * checkpoints, "checkpoint") as bar:
        for dropout, checkpoint in np.ndindex(dropouts, checkpoints):
            vectors = weights.values[dropout, :, checkpoint]
            defined = np.isfinite(vectors).all(1)[members].all(1)
            pairs = Pairs(network, vectors, members[defined], inputs)
            for index, metric in enumerate(comparison.metrics if defined.any() else []):
                at = dropout, index, defined, checkpoint
                whole[at], by_layer[at] = METRICS[metric](pairs)
            bar.update()

    distances = _labelled(whole, by_layer, comparison.metrics, weights["seed"].values[members])
    return distances.merge(describe(network, weights.values[:, :, -1], source, data), compat="equals")


def pairs_of(count: int, partners: int) -> np.ndarray:
    """(pair, 2) indices: all pairs, or a sample in which everyone has `partners` partners."""
    if count - 1 <= partners:
        return np.column_stack(np.triu_indices(count, 1))
    first = np.repeat(np.arange(count), partners // 2)
    second = (first + np.tile(np.arange(partners // 2) + 1, count)) % count
    return np.sort(np.column_stack([first, second]), 1)


def _labelled(
    whole: np.ndarray, by_layer: np.ndarray, metrics: Sequence[str], seeds: np.ndarray
) -> xr.Dataset:
    return xr.Dataset(
        {
            "distance": quantity("dropout metric pair progress", whole, "distance"),
            "layer_distance": quantity("dropout metric pair progress layer", by_layer, "distance"),
        },
        {
            "metric": quantity("metric", np.array(metrics, str), "metric"),
            "layer": quantity("layer", np.arange(by_layer.shape[-1]) + 1, "layer"),
            "first_seed": quantity("pair", seeds[:, 0], "first seed of the pair"),
            "second_seed": quantity("pair", seeds[:, 1], "second seed of the pair"),
        },
    )
