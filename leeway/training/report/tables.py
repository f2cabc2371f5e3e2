"""The statistics of one target, as tables."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.stats.intervals import (
    FEWEST_SEEDS,
    mean_over_seeds,
    median_over_pairs,
    median_over_seeds,
    p_of_no_rise,
    share_of_seeds,
)
from leeway.training.report import paths, variance

_SATURATION = 0.1  # a gap stops counting as early growth at this share of the weights' norm
_FEWEST_POINTS = 4
_LEAST_GROWTH = 10  # over less, a power and an exponential look alike


def tabulate(results: xr.Dataset) -> dict[str, pd.DataFrame]:
    final = results[["loss", "test_loss"]].isel(progress=-1, drop=True)
    per_run = final.merge(results[[name for name in ("rounds", "accuracy") if name in results]])
    if "accuracy" in results:
        per_run["majority_accuracy"] = results["majority_accuracy"].broadcast_like(
            results["accuracy"]
        )
    flags = results[[name for name in ("converged", "stuck", "blew_up") if name in results]]
    tables = {
        "runs": per_run.merge(flags).to_dataframe(["dropout", "seed"]).reset_index(),
        "summary": median_over_seeds(per_run.to_dataarray("quantity")),
        "behaviours": behaviours(results),
    }
    if "shortcut_skill" in results:
        tables["shortcuts"] = median_over_seeds(results["shortcut_skill"]).query("seeds > 0")
        tables["shortcut_controls"] = median_over_seeds(results["control_skill"]).query("seeds > 0")
    if results.sizes["metric"]:
        tables["distance"] = distances(results)
        if results.sizes["progress"] > 1:
            tables["growth"] = growth(results)
    if "path_loss" in results:
        tables |= {"paths": paths.along(results), "barriers": paths.barriers(results)}
    if "twin_path_loss" in results:
        tables["stability"] = paths.stability(results)
    if results.sizes["seed"] > 1:
        tables["variance"] = variance.by_source(results)
        tables["seeds_needed"] = variance.seeds_needed(results, tables["variance"])
    if "control_distance" in results:
        tables["distance_controls"] = distance_controls(results)
    if "twin_distance" in results:
        tables["causes"] = causes(results)
        tables["twins"] = median_over_seeds(results["twin_distance"]).query("seeds > 0")
        tables["twin_gaps"] = median_over_seeds(results["twin_gap"]).query("seeds > 0")
        tables["twin_growth"] = twin_growth(results)
    if "band_coverage" in results:
        parts = results[["variance_within", "variance_between", "band_coverage"]]
        tables["monte_carlo"] = mean_over_seeds(parts.to_dataarray("quantity")).query("dropout > 0")
        most = np.where(tables["monte_carlo"]["quantity"] == "band_coverage", 1, np.inf)
        for end in "low", "high":
            tables["monte_carlo"][end] = tables["monte_carlo"][end].clip(0, most)
    return tables


def with_run_that(flag: str, results: xr.Dataset) -> xr.DataArray:
    """(dropout, pair): whether either run has the flag, such as `stuck`."""
    first, second = (
        results[flag].sel(seed=results[f"{k}_seed"]).drop_vars("seed") for k in ("first", "second")
    )
    return first | second


def distances(results: xr.Dataset) -> pd.DataFrame:
    whole, stuck = results["distance"], with_run_that("stuck", results)
    groups = {"all": whole, "both fit": whole.where(~stuck), "with a stuck run": whole.where(stuck)}
    tables = [
        median_over_pairs(values).assign(layer="whole", runs=name)
        for name, values in groups.items()
    ]
    # Pairs with a stuck run all share those few runs, whose variety resampling cannot show.
    few = results["dropout"].values[results["stuck"].sum("seed").values < FEWEST_SEEDS]
    tables[-1].loc[tables[-1]["dropout"].isin(few), ["low", "high"]] = np.nan
    tables.append(median_over_pairs(results["layer_distance"]).assign(runs="all"))
    keys = ["dropout", "metric", "layer", "runs", "progress"]
    return pd.concat(tables).query("pairs > 0")[[*keys, "estimate", "low", "high", "pairs"]]


def growth(results: xr.Dataset) -> pd.DataFrame:
    """The change in each pair's distance from the start of training to its end."""
    start, end = (results["distance"].isel(progress=at, drop=True) for at in (0, -1))
    return median_over_pairs(end - start).assign(
        p_of_no_growth=p_of_no_rise(end - start).ravel(),
        start=median_over_pairs(start)["estimate"],
        end=median_over_pairs(end)["estimate"],
    )


def distance_controls(results: xr.Dataset) -> pd.DataFrame:
    """The built ensembles' `relative` distances, and the changes that stand for training."""
    shuffled, moved, halved = results["control_distance"].drop_vars("ensemble")
    start = results["distance"].sel(metric="relative").isel(dropout=0, progress=0)
    built = {
        "shuffled": shuffled,
        "moved": moved,
        "from halved to start": start - halved,
        "from shuffled to moved": moved - shuffled,
    }
    return pd.concat(median_over_pairs(own).assign(control=name) for name, own in built.items())


def leading_metric(results: xr.Dataset) -> str:
    """`relative` if it was measured, since the others grow whenever the weights do."""
    metrics = results["metric"].values.tolist()
    return next(name for name in ["relative", "aligned", "raw", *metrics] if name in metrics)


def causes(results: xr.Dataset) -> pd.DataFrame:
    """Each twin's final distance from its main run, as a share of the median between seeds."""
    metric = leading_metric(results)
    final = results[["distance", "twin_distance"]].sel(metric=metric).isel(progress=-1)
    between = xr.DataArray(median_over_pairs(final["distance"])["estimate"].values, dims="dropout")
    shares = final["twin_distance"] / between.where(between > 0)
    return median_over_seeds(shares).assign(metric=metric)


def behaviours(results: xr.Dataset) -> pd.DataFrame:
    """The number of clusters at each threshold on `function` distance where it changes."""
    tables = []
    any_finite = np.isfinite(results["loss"].values[..., -1]).any(1)
    for dropout, heights, some in zip(
        results["dropout"].values, results["merge_distance"].values, any_finite, strict=True
    ):
        thresholds = np.r_[0, heights[~np.isnan(heights)]]
        counts = np.arange(len(thresholds), 0, -1) if some else 0
        table = pd.DataFrame({"dropout": dropout, "threshold": thresholds, "behaviours": counts})
        tables.append(table.drop_duplicates("threshold", keep="last"))
    return pd.concat(tables)


def twin_growth(results: xr.Dataset) -> pd.DataFrame:
    """Fits of each twin's early gap as a power of the round and as an exponential."""
    early = [name for name in results["twin"].values if name in ("order", "masks", "nudge")]
    gaps = results["twin_gap"].sel(twin=early)
    norms = results.get("early_norm")
    if norms is None:  # in format 1
        norms = (results["early_weights"] ** 2).sum("weight") ** 0.5
    unsaturated = (gaps > _SATURATION * norms).cumsum("early_round") == 0
    fits = xr.apply_ufunc(
        growth_laws,
        results["early_round"],
        gaps.where(unsaturated & (gaps > 0)),
        input_core_dims=[["early_round"]] * 2,
        output_core_dims=[["quantity"]],
    ).assign_coords(quantity=["power", "exponential_rate", "exponential_fits_better"])
    return pd.concat(
        [median_over_seeds(fits.isel(quantity=[0, 1])), share_of_seeds(fits.isel(quantity=[2]))]
    )


def growth_laws(rounds: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(..., 3): the power, the rate a round, and 1 if the exponential has the smaller residual.

    NaN where the gap was seen too seldom, or grew too little, to tell.
    """
    fits = np.full((*gaps.shape[:-1], 3), np.nan)
    for at in np.ndindex(gaps.shape[:-1]):
        seen = ~np.isnan(gaps[at])
        if seen.sum() >= _FEWEST_POINTS and gaps[at][seen][-1] >= _LEAST_GROWTH * gaps[at][seen][0]:
            (power, power_error), (rate, rate_error) = (
                np.polyfit(x, np.log(gaps[at][seen]), 1, full=True)[:2]
                for x in (np.log(rounds[seen]), rounds[seen])
            )
            fits[at] = power[0], rate[0], rate_error[0] < power_error[0]
    return fits
