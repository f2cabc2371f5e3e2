"""One dataset a target, from its blocks and all that was measured on them."""

import numpy as np
import xarray as xr

from leeway.results import join, merge, quantity

_STUCK_ABOVE_MEDIAN = 2


def combine(data: xr.Dataset, *shards: xr.Dataset) -> xr.Dataset:
    blocks = [shard for shard in shards if "rounds" in shard]
    twins = [shard for shard in shards if "twin_distance" in shard]
    measured = [shard for shard in shards if "distance" in shard or "fit" in shard]
    longest = max((block["round"] for block in blocks), key=len)
    runs = join([block.reindex(round=longest) for block in blocks], "seed")

    final = runs["loss"].isel(progress=-1).values
    blew_up = ~np.isfinite(final)
    median = np.ma.median(np.ma.masked_invalid(final), axis=1, keepdims=True).filled(np.nan)
    stuck = ~blew_up & (final > _STUCK_ABOVE_MEDIAN * median)
    runs["blew_up"] = quantity("dropout seed", blew_up, "the loss stopped being finite")
    runs["stuck"] = quantity("dropout seed", stuck, "final loss above twice the median")
    runs.attrs["form"] = data.attrs["form"]
    scaling = data.drop_dims(["row", "test_row"])
    return merge(runs, scaling, *measured, *([join(twins, "seed")] if twins else []))
