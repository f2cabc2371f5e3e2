"""The statistics of one world, as tables."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.stats.intervals import mean_over_seeds, median_over_pairs, median_over_seeds

_LEAKS = [f"{prefix}leak{suffix}" for prefix in ("", "drift_") for suffix in ("", "_low", "_high")]


def tabulate(results: xr.Dataset) -> dict[str, pd.DataFrame]:
    def medians(*names: str) -> pd.DataFrame:
        return median_over_seeds(results[list(names)].to_dataarray("quantity"))

    intake = results[["intake", "descendant_intake"]]
    intake["descendants_less_group"] = intake["descendant_intake"] - intake["intake"]
    inheritance = ["parent_learning", "inherited_learning", "inherited_null", "inherited_positive"]
    tables = {
        "population": medians("population", "plant_cover", "generation", "plasticity"),
        "contests": median_over_seeds(results["descendant_share"]),
        "controls": median_over_seeds(results["control_share"]),
        "intake": mean_over_seeds(intake.to_dataarray("quantity")),
        "memory": medians(*_LEAKS),
        "inheritance": results[inheritance].to_dataframe().reset_index(),
        "replay": medians("parted", "parted_null", "parted_positive"),
        "lineages": lineages(results),
    }
    if "preference" in results:
        first = results["preference"].sel(copy="first", drop=True)
        forks = xr.Dataset({"preference": first, "strength": abs(first)}).mean("fork")
        tables["fork"] = mean_over_seeds(forks.to_dataarray("quantity"))
    return tables


def lineages(results: xr.Dataset) -> pd.DataFrame:
    """The root mean square gap between two organisms' outputs: in one world, and across two."""
    first, second = np.triu_indices(results.sizes["seed"], 1)
    variance, size = results["response_variance"].values.T, results.sizes["sample"]
    means = (
        results["response"]
        .transpose("stock", ...)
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
            "stock": results["stock"],
            "first_seed": ("pair", seeds[first]),
            "second_seed": ("pair", seeds[second]),
        },
        ["stock", "pair"],
    )
    within = median_over_seeds((2 * results["response_variance"]) ** 0.5)
    return pd.concat(
        [
            within.assign(organisms="of one world"),
            median_over_pairs(across).assign(organisms="of two worlds"),
        ]
    )
