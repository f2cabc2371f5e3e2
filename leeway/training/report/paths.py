"""Tables of the straight paths between seeds, and from main runs to their twins."""

import pandas as pd
import xarray as xr

from leeway.stats.intervals import median_over_pairs, median_over_seeds
from leeway.training.alignment.barrier import barrier

STABLE_BELOW = 0.02  # of the rows, as in Frankle et al. 2020; or of the fall in loss


def along(results: xr.Dataset) -> pd.DataFrame:
    return median_over_pairs(_curves(results)).query("pairs > 0")


def barriers(results: xr.Dataset) -> pd.DataFrame:
    return median_over_pairs(_heights(_curves(results))).query("pairs > 0")


def stability(results: xr.Dataset) -> pd.DataFrame:
    """The barrier to each twin that has other shuffles, by the share of training where they began.

    Without classes it is that of the loss, over the most that the run's held-out loss fell.
    Shuffles change between rounds, so a short run's share is not the one that was asked for, and
    its twin may have no round left in which to differ.
    """
    names = [name for name in results["twin"].values if name.startswith("order")]
    if "twin_path_error" in results:
        heights = _heights(results["twin_path_error"])
    else:
        fall = results["test_loss"].isel(progress=0, drop=True) - results["test_loss"].min(
            "progress"
        )
        heights = _heights(results["twin_path_loss"]) / fall.where(fall > 0)
    shares = results["twin_round"].sel(twin=names) / results["rounds"]
    heights = heights.sel(twin=names).where(shares < 1).transpose(*shares.dims)
    began = median_over_seeds(shares.where(heights.notnull()))["estimate"]
    table = median_over_seeds(heights).assign(progress=began)
    return table.query("seeds > 0").sort_values(["dropout", "progress"])


def _curves(results: xr.Dataset) -> xr.DataArray:
    names = {f"path_{name}": name for name in ("loss", "error") if f"path_{name}" in results}
    return results[list(names)].rename(names).to_dataarray("quantity")


def _heights(curves: xr.DataArray) -> xr.DataArray:
    return xr.apply_ufunc(barrier, curves, input_core_dims=[["along"]])
