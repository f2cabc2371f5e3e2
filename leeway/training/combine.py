"""One dataset a target, from its blocks and their comparison."""

import numpy as np
import xarray as xr

from leeway.results import join, quantity

_STUCK_ABOVE_MEDIAN = 2


def combine(comparison: xr.Dataset, *blocks: xr.Dataset) -> xr.Dataset:
    longest = max((block["round"] for block in blocks), key=len)
    runs = join([block.reindex(round=longest) for block in blocks], "seed")

    final = runs["loss"].isel(progress=-1).values
    blew_up = ~np.isfinite(final)
    median = np.ma.median(np.ma.masked_invalid(final), axis=1, keepdims=True).filled(np.nan)
    stuck = ~blew_up & (final > _STUCK_ABOVE_MEDIAN * median)
    runs["blew_up"] = quantity("dropout seed", blew_up, "the loss stopped being finite")
    runs["stuck"] = quantity("dropout seed", stuck, "final loss above twice the median")
    return runs.merge(comparison, join="exact", compat="equals", combine_attrs="override")
