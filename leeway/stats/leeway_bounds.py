"""Leeway over seeds, with bounds that allow for the number of cells that were searched.

One seed may have few pairs, and the lesser of two noisy numbers is too low. So each of leeway's
two sides is averaged over seeds first.
"""

import math

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from leeway.stats.intervals import FEWEST_SEEDS, mean_over_seeds

LEAST_LEEWAY = 0.1  # that counts as any
_TAIL = 0.025


def pooled_passes(results: xr.Dataset) -> pd.DataFrame:
    """A row for each cell: the means over seeds, and the standard errors of leeway's two sides."""
    defined = results["leeway"].notnull()

    def mean(values: xr.DataArray) -> pd.DataFrame:
        return mean_over_seeds(values.where(defined).transpose(*defined.dims))

    def error(means: pd.DataFrame) -> pd.Series:
        return (means["high"] - means["estimate"]) / stdtrit(means["seeds"] - 1, 1 - _TAIL)

    at_tie, with_reasons = results["open_at_tie"], results["open_with_reasons"]
    response, settling = mean(results["reason_response"]), mean(at_tie - with_reasons)
    return response.drop(columns=["estimate", "low", "high"]).assign(
        pairs=(mean(results["pairs_per_reason"])["estimate"] * response["seeds"]).round(),
        open_at_tie=mean(at_tie)["estimate"],
        open_with_reasons=mean(with_reasons)["estimate"],
        reason_response=response["estimate"],
        response_error=error(response),
        settling_error=error(settling),
    )


def with_bounds(pooled: pd.DataFrame, searched: int = 1) -> pd.DataFrame:
    """Adds leeway's `estimate`, and bounds that hold for so many cells at once (Bonferroni).

    Leeway is above a value only if both sides are, so its lower bound is the lesser of theirs.
    """
    settling = pooled["open_at_tie"] - pooled["open_with_reasons"]
    sides = np.array([pooled["reason_response"], settling], float)
    errors = np.array([pooled["response_error"], pooled["settling_error"]], float)
    seeds, pairs = (pooled[name].to_numpy(float) for name in ("seeds", "pairs"))

    def reach(tail: float) -> np.ndarray:
        # Seeds that all agree have no spread, yet their pairs may have missed a rare outcome.
        unseen = 2 * -np.expm1(math.log(tail) / pairs)
        return np.maximum(stdtrit(seeds - 1, 1 - tail) * errors, unseen)

    return pooled.assign(
        estimate=sides.min(0),
        low=(sides - reach(_TAIL / searched)).min(0).clip(min=-2),
        high=(sides + reach(_TAIL / searched / len(sides))).min(0).clip(max=1),
    )


def lesser_side(results: xr.Dataset) -> xr.DataArray:
    """Each seed's share of leeway: its own value of the side whose mean over seeds is less."""
    response = results["reason_response"]
    settling = results["open_at_tie"] - results["open_with_reasons"]
    return response.where(response.mean("seed") < settling.mean("seed"), settling)


def testable(pooled: pd.DataFrame) -> pd.Series:
    """Which cells have seeds enough to be searched."""
    return pooled["seeds"] >= FEWEST_SEEDS


def shows_leeway(bounded: pd.DataFrame) -> pd.Series:
    return testable(bounded) & (bounded["low"] > LEAST_LEEWAY)
