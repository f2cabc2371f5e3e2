"""Where on the map a network best answers to evidence, however the measures are weighed."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.combine import signed_counts
from leeway.decision.measures.psychometrics import fit_counts, ideal_observer
from leeway.decision.settings import Weights
from leeway.stats.intervals import median_over_seeds, resampled_seeds

MEASURES = ["horizon", "mutual_information", "slope", "flexibility"]


def scores(results: xr.Dataset, weights: Weights) -> xr.DataArray:
    """(seed, gain, noise): the weighted mean of the measures' shares of their bounds."""
    shares = shares_of_bounds(results)
    given = xr.DataArray(
        [getattr(weights, name) for name in shares["measure"].values], dims="measure"
    )
    return (shares * given).sum("measure") / abs(given).sum()


def score_table(results: xr.Dataset, weights: Weights) -> pd.DataFrame:
    table, shares = median_over_seeds(scores(results, weights)), shares_of_bounds(results)
    values = shares.sel(measure=MEASURES).transpose("gain", "noise", "measure", "seed").values
    values = values.reshape(-1, *values.shape[2:])
    return table.assign(pareto=pareto_front(np.median(values, -1)), share_won=shares_won(values))


def shares_of_bounds(results: xr.Dataset) -> xr.DataArray:
    """Each measure over a bound that the task fixes, so that refining the grid changes no score."""
    levels, _, trials = signed_counts(results)
    ideal = ideal_observer(levels, results.sizes["time"]) * trials
    bounds = {
        "horizon": results["lag"].values[-1],
        "slope": fit_counts(levels, ideal[None], trials)[0][0, 0],
    }
    shares = {name: (results[name] / bounds.get(name, 1)).clip(0, 1) for name in MEASURES}
    return xr.Dataset(shares | {"ftle": results["ftle"].clip(-1, 1)}).to_dataarray("measure")


def pareto_front(values: np.ndarray) -> np.ndarray:
    """Which rows of (cell, measure) no other row matches everywhere and beats somewhere."""
    return np.array([not ((values >= own).all(1) & (values > own).any(1)).any() for own in values])


def shares_won(values: np.ndarray) -> np.ndarray:
    """From (cell, measure, seed): how often a cell has the best median score.

    Each draw takes flat Dirichlet weights and a resample of the seeds. Ties share the win.
    """
    rng, wins = np.random.default_rng(1), []
    for batch in resampled_seeds(values.shape[-1]):
        for drawn, weights in zip(
            batch, rng.dirichlet(np.ones(values.shape[1]), len(batch)), strict=True
        ):
            medians = np.median(np.repeat(weights @ values, drawn, -1), -1)
            best = medians == medians.max()
            wins.append(best / best.sum())
    return np.mean(wins, 0)
