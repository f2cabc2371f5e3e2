"""The statistics of one world, as tables."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.stats.intervals import mean_over_seeds, median_over_pairs, median_over_seeds

_LEAKS = [f"{prefix}leak{suffix}" for prefix in ("", "drift_") for suffix in ("", "_low", "_high")]


def tabulate(results: xr.Dataset) -> dict[str, pd.DataFrame]:
    def medians(*names: str) -> pd.DataFrame:
        return median_over_seeds(results[list(names)].to_dataarray("quantity"))

    return {
        "population": medians("population", "plant_cover", "generation", "plasticity"),
        "adaptation": mean_over_seeds(results["intake"]),
        "memory": medians(*_LEAKS),
        "plasticity": mean_over_seeds(results["net_intake"]),
        "inheritance": results[["parent_learning", "inherited_learning"]]
        .to_dataframe()
        .reset_index(),
        "replay": median_over_seeds(results["parted"]),
        "effects": effects(results),
        "lineages": lineages(results),
    }


def effects(results: xr.Dataset) -> pd.DataFrame:
    """Each seed's own contrasts: medians of ratios and times, and means of differences."""
    intake = results["intake"].to_dataset("group")
    parted = results["parted"] > 0
    first_parted = parted.idxmax("replay_tick").where(parted.any("replay_tick"), np.inf)
    medians = {
        "descendants over founders": intake["descendants"] / intake["founders"],
        "descendants over drift": intake["descendants"] / intake["drift"],
        "ticks until the twin parts": first_parted.where(~results["extinct"]),
    }
    means = differences(results)
    return pd.concat(
        [
            median_over_seeds(xr.Dataset(medians).to_dataarray("effect")).assign(
                statistic="median"
            ),
            mean_over_seeds(xr.Dataset(means).to_dataarray("effect")).assign(statistic="mean"),
        ]
    )


def differences(results: xr.Dataset) -> dict[str, xr.DataArray]:
    """What memory, plasticity and selection are worth in each seed's world."""
    net, final = results["net_intake"].to_dataset("condition"), results.isel(tick=-1, drop=True)
    return {
        "memory less wiped": net["as evolved"] - net["memory wiped"],
        "plasticity less off": net["plasticity on"] - net["plasticity off"],
        "plasticity less yoked": net["plasticity on"] - net["plasticity yoked"],
        "leak less drift": final["leak"] - final["drift_leak"],
    }


def lineages(results: xr.Dataset) -> pd.DataFrame:
    """The root mean square gap between two organisms' outputs: in one world, and across two."""
    first, second = np.triu_indices(results.sizes["seed"], 1)
    variance, size = results["response_variance"].values.T, results.sizes["sample"]
    means = (
        results["response"]
        .transpose("group", ...)
        .values.reshape(*variance.shape, -1)
        .astype(float)
    )
    products = means @ means.mT / means.shape[-1]
    # Each world's mean square, which is its mean's plus its spread about that.
    squares = products.diagonal(axis1=1, axis2=2) + variance * (size - 1) / size
    seeds = results["seed"].values
    across = xr.DataArray(
        np.sqrt(
            (squares[:, first] + squares[:, second] - 2 * products[:, first, second]).clip(min=0)
        ),
        {
            "group": results["group"],
            "first_seed": ("pair", seeds[first]),
            "second_seed": ("pair", seeds[second]),
        },
        ["group", "pair"],
    )
    within = median_over_seeds((2 * results["response_variance"]) ** 0.5)
    return pd.concat(
        [
            within.assign(organisms="of one world"),
            median_over_pairs(across).assign(organisms="of two worlds"),
        ]
    )
