"""One dataset a target, from its blocks and all that was measured on them."""

from itertools import groupby
from pathlib import Path

import numpy as np
import xarray as xr

from leeway.store import origins
from leeway.store.datasets import join, merge, quantity
from leeway.store.on_disk import LEFT_ON_DISK

_STUCK_ABOVE_MEDIAN = 2
_BLOWN_UP_ABOVE_START = 10


def combine(
    data: xr.Dataset,
    blocks: list[xr.Dataset],
    distances: list[xr.Dataset],
    described: list[xr.Dataset],
    twins: list[xr.Dataset],
    passes: list[xr.Dataset],
) -> xr.Dataset:
    runs = _flagged(_runs(blocks))
    runs.attrs["form"] = data.attrs["form"]
    measured = [data.drop_dims(["row", "test_row"]), *described]
    if distances:
        measured.append(join(distances, "pair"))
    measured += [_joined(own, dim) for own, dim in ((twins, "twin"), (passes, "strength")) if own]
    retrained = [shard for shard in twins if shard.attrs["retrained"]]
    stages = {
        "training": blocks,
        "twins": twins,
        origins.RETRAINED: retrained,
        "double pass": passes,
    }
    return origins.recorded(merge(runs, *measured), stages)


def _runs(blocks: list[xr.Dataset]) -> xr.Dataset:
    blocks = [_with_weights_on_disk(b) if LEFT_ON_DISK in b.attrs else b for b in blocks]
    if "round" in blocks[0].dims:
        longest = max((block["round"] for block in blocks), key=len)
        blocks = [block.reindex(round=longest) for block in blocks]
    return join(blocks, "seed")


def _with_weights_on_disk(block: xr.Dataset) -> xr.Dataset:
    """It names the shard that holds them: from the results' folder, if it is in one."""
    path = Path(block.encoding["source"])
    name = "/".join(path.parts[-4:]) if path.parts[-4:-2] == ("shards", "training") else str(path)
    names = quantity("seed", [name] * block.sizes["seed"], "file that holds the weights")
    small = block.drop_vars(block.attrs[LEFT_ON_DISK].split()).assign(weights_file=names)
    small.attrs = {key: value for key, value in block.attrs.items() if key != LEFT_ON_DISK}
    return small


def _flagged(runs: xr.Dataset) -> xr.Dataset:
    """The user's own loss may be negative, so a multiple is measured from the loss's size."""
    start, final = (runs["loss"].isel(progress=at).values for at in (0, -1))
    with np.errstate(over="ignore", invalid="ignore"):
        blew_up = ~np.isfinite(final) | (final - start > (_BLOWN_UP_ABOVE_START - 1) * abs(start))
        sound = np.ma.masked_where(blew_up, final)
        median = np.ma.median(sound, axis=1, keepdims=True).filled(np.nan)
        stuck = ~blew_up & (final - median > (_STUCK_ABOVE_MEDIAN - 1) * abs(median))
    runs["blew_up"] = quantity(
        "dropout seed", blew_up, "final loss not finite, or far above the first"
    )
    runs["stuck"] = quantity("dropout seed", stuck, "final loss above twice the median")
    if "converged" in runs:
        runs["converged"].values &= ~blew_up
    return runs


def _joined(shards: list[xr.Dataset], dim: str) -> xr.Dataset:
    """Shards in the order of their blocks, of which each has one or more along a dimension."""
    by_block = groupby(shards, lambda shard: shard["seed"].values[0])
    return join([join(list(own), dim) for _, own in by_block], "seed")
