"""One dataset a target, from its blocks and all that was measured on them."""

from itertools import groupby

import numpy as np
import xarray as xr

from leeway.store import origins
from leeway.store.datasets import join, merge, quantity

_STUCK_ABOVE_MEDIAN = 2
_BLOWN_UP_ABOVE_START = 10


def combine(
    data: xr.Dataset,
    blocks: list[xr.Dataset],
    measured: list[xr.Dataset],
    twins: list[xr.Dataset],
    passes: list[xr.Dataset],
) -> xr.Dataset:
    longest = max((block["round"] for block in blocks), key=len)
    runs = join([block.reindex(round=longest) for block in blocks], "seed")

    final = runs["loss"].isel(progress=-1).values
    start = runs["loss"].isel(progress=0).values
    blew_up = ~(final <= _BLOWN_UP_ABOVE_START * start)
    median = np.ma.median(np.ma.masked_where(blew_up, final), axis=1, keepdims=True).filled(np.nan)
    stuck = ~blew_up & (final > _STUCK_ABOVE_MEDIAN * median)
    runs["blew_up"] = quantity(
        "dropout seed", blew_up, "final loss not finite, or far above the first"
    )
    runs["converged"].values &= ~blew_up
    runs["stuck"] = quantity("dropout seed", stuck, "final loss above twice the median")
    runs.attrs["form"] = data.attrs["form"]
    scaling = data.drop_dims(["row", "test_row"])
    if twins:
        measured = [*measured, join(twins, "seed")]
    if passes:
        measured = [*measured, _joined(passes, "strength")]
    retrained = [shard for shard in twins if shard.attrs["retrained"]]
    stages = {
        "training": blocks,
        "twins": twins,
        origins.RETRAINED: retrained,
        "double pass": passes,
    }
    return origins.recorded(merge(runs, scaling, *measured), stages)


def _joined(shards: list[xr.Dataset], dim: str) -> xr.Dataset:
    """Shards in the order of their blocks, of which each has one or more along a dimension."""
    by_block = groupby(shards, lambda shard: shard["seed"].values[0])
    return join([join(list(own), dim) for _, own in by_block], "seed")
