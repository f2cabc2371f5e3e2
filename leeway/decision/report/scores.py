"""At which gain a network best answers to evidence, however the measures are weighed.

Gains are compared within each noise, since less noise wins by construction.
"""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.combine import signed_counts
from leeway.decision.measures.information import choice_tables, table_information
from leeway.decision.measures.psychometrics import fit_counts, ideal_observer
from leeway.decision.settings import Weights
from leeway.stats.intervals import median_over_seeds, resampled_seeds
from leeway.store.datasets import settings_of

MEASURES = ["horizon", "mutual_information", "slope", "flexibility"]


def at_middle_pulse(results: xr.Dataset) -> xr.Dataset:
    return results.isel(pulse=1, drop=True)


def frames_of(results: xr.Dataset) -> int:
    settings = settings_of(results)
    return round(settings["trial_time"] / settings["frame_time"])


def scores(results: xr.Dataset, weights: Weights) -> xr.DataArray:
    """(seed, gain, noise): the weighted mean of the measures' shares of their bounds."""
    shares = shares_of_bounds(results)
    given = xr.DataArray(
        [getattr(weights, name) for name in shares["measure"].values], dims="measure"
    )
    return (shares * given).sum("measure") / abs(given).sum()


def score_table(results: xr.Dataset, weights: Weights) -> pd.DataFrame:
    table, shares = median_over_seeds(scores(results, weights)), shares_of_bounds(results)
    values = shares.sel(measure=MEASURES).transpose("noise", "gain", "measure", "seed").values
    front = np.array([pareto_front(np.median(at_noise, -1)) for at_noise in values])
    return table.assign(pareto=front.T.ravel(), share_won=shares_won(values).T.ravel())


def bounds_of(results: xr.Dataset) -> dict[str, float]:
    """The most that the task allows each measure, which for two is the ideal observer's."""
    frames = frames_of(results)
    levels, _, shown = signed_counts(results)
    trials, coherences = results["trial_count"].values, results["coherence"].values
    ideal_right = ideal_observer(coherences, frames)[:, None] * trials
    return {
        "horizon": results["lag"].values[-1],
        "mutual_information": table_information(choice_tables(ideal_right, trials, coherences)),
        "slope": fit_counts(levels, ideal_observer(levels, frames)[None] * shown, shown)[0][0, 0],
        "flexibility": 1,
    }


def shares_of_bounds(results: xr.Dataset) -> xr.DataArray:
    """Each measure over a bound that the task fixes, so that refining the grid changes no score."""
    results, bounds = at_middle_pulse(results), bounds_of(results)
    shares = {name: (results[name] / bounds[name]).clip(0, 1) for name in MEASURES}
    return xr.Dataset(shares | {"ftle": results["ftle"].clip(-1, 1)}).to_dataarray("measure")


def pareto_front(values: np.ndarray) -> np.ndarray:
    """Which rows of (gain, measure) no other row matches everywhere and beats somewhere."""
    return np.array([not ((values >= own).all(1) & (values > own).any(1)).any() for own in values])


def shares_won(values: np.ndarray) -> np.ndarray:
    """From (..., gain, measure, seed): how often a gain has the best median score.

    Each draw takes flat Dirichlet weights and a resample of the seeds. Ties share the win.
    """
    rng, wins = np.random.default_rng(1), []
    for batch in resampled_seeds(values.shape[-1]):
        for drawn, weights in zip(
            batch, rng.dirichlet(np.ones(values.shape[-2]), len(batch)), strict=True
        ):
            medians = np.median(np.repeat(weights @ values, drawn, -1), -1)
            best = medians == medians.max(-1, keepdims=True)
            wins.append(best / best.sum(-1, keepdims=True))
    return np.mean(wins, 0)
