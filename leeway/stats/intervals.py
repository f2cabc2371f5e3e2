"""Estimates with 95% intervals. The seed is the unit: it alone is independent of the others."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import bdtr, betaincinv, stdtrit

RESAMPLES = 2000
FEWEST_SEEDS = 6  # below this, no interval of a median reaches 95%


def resampled_seeds(count: int) -> Iterator[np.ndarray]:
    """Batches of (resample, seed) counts of how often each seed is drawn. They never change."""
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES // 100):
        yield rng.multinomial(count, np.full(count, 1 / count), 100)


def median_over_seeds(values: xr.DataArray) -> pd.DataFrame:
    """Medians between order statistics, which assumes nothing. Under 6 seeds that is the range."""
    ranked = np.sort(values.transpose(..., "seed").values.astype(float))
    count = (~np.isnan(ranked)).sum(-1)
    tails = [(bdtr(np.arange(n), n, 0.5) <= 0.025).sum() for n in range(ranked.shape[-1] + 1)]
    outside = (np.array(tails)[count] - 1).clip(min=0)
    middle = (_at(ranked, (count - 1) // 2) + _at(ranked, count // 2)) / 2
    ends = [np.where(count > 1, _at(ranked, at), np.nan) for at in (outside, count - 1 - outside)]
    return _frame(values, "seed", estimate=middle, low=ends[0], high=ends[1], seeds=count)


def mean_over_seeds(values: xr.DataArray) -> pd.DataFrame:
    """Means with Student's interval."""
    samples = values.transpose(..., "seed").values.astype(float)
    count = (~np.isnan(samples)).sum(-1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean = np.nanmean(samples, -1)
        reach = stdtrit(count - 1, 0.975) * np.nanstd(samples, -1, ddof=1) / np.sqrt(count)
    return _frame(values, "seed", estimate=mean, low=mean - reach, high=mean + reach, seeds=count)


def share_of_seeds(holds: xr.DataArray) -> pd.DataFrame:
    """Shares of ones among zeros and ones, with Clopper and Pearson's exact interval."""
    samples = holds.transpose(..., "seed").values.astype(float)
    count, ones = (~np.isnan(samples)).sum(-1), np.nansum(samples, -1)
    low = np.where(ones > 0, betaincinv(ones, count - ones + 1, 0.025), 0)
    high = np.where(ones < count, betaincinv(ones + 1, count - ones, 0.975), 1)
    return _frame(
        holds,
        "seed",
        estimate=ones / np.where(count, count, np.nan),
        low=low,
        high=high,
        seeds=count,
    )


def median_over_pairs(values: xr.DataArray) -> pd.DataFrame:
    """Medians over pairs of seeds, which depend on each other where they share a seed.

    Resampling seeds shows how much the share of pairs below the median varies, and the interval
    reaches that far to either side of the middle rank (Woodruff 1952).
    """
    samples = values.transpose(..., "pair").values.astype(float)
    count = (~np.isnan(samples)).sum(-1)
    if not values.sizes["pair"]:
        samples = np.full((*count.shape, 1), np.nan)
    ranked = np.sort(samples)
    middle = (_at(ranked, (count - 1) // 2) + _at(ranked, count // 2)) / 2
    low = high = np.full_like(middle, np.nan)
    if values.sizes["pair"] >= 3:
        shares, seeds = _resampled_shares(samples <= middle[..., None], ~np.isnan(samples), values)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            reach = stdtrit(seeds - 1, 0.975) * np.nanstd(shares, -1)
        outside = (np.nan_to_num(0.5 - reach).clip(min=0) * count).astype(int)
        low, high = (
            np.where(count >= 3, _at(ranked, at), np.nan) for at in (outside, count - 1 - outside)
        )
    return _frame(values, "pair", estimate=middle, low=low, high=high, pairs=count)


def p_of_no_rise(changes: xr.DataArray) -> np.ndarray:
    """One-sided: the share of resamples of the seeds in which no more than half the pairs rise."""
    samples = changes.transpose(..., "pair").values
    if changes.sizes["pair"] < math.comb(FEWEST_SEEDS, 2):
        return np.full(samples.shape[:-1], np.nan)
    shares, _ = _resampled_shares(samples > 0, ~np.isnan(samples), changes)
    defined = (~np.isnan(shares)).sum(-1)
    return np.where(defined, (1 + (shares <= 0.5).sum(-1)) / (1 + defined), np.nan)


def holm(p: np.ndarray) -> np.ndarray:
    """p values corrected for all being tested together, however they depend on each other."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def _resampled_shares(
    holds: np.ndarray, defined: np.ndarray, pairs: xr.DataArray
) -> tuple[np.ndarray, int]:
    """(..., resample) shares of defined pairs for which something holds, and the count of seeds."""
    seeds, members = np.unique([pairs["first_seed"], pairs["second_seed"]], return_inverse=True)
    both = np.stack([holds, defined]).astype(np.float32)
    sums = [
        both.reshape(-1, both.shape[-1])
        @ (drawn[:, members[0]] * drawn[:, members[1]]).T.astype(np.float32)
        for drawn in resampled_seeds(len(seeds))
    ]
    held, total = np.hstack(sums).reshape(*both.shape[:-1], RESAMPLES)
    return held / np.where(total > 0, total, np.nan), len(seeds)


def _at(ranked: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.take_along_axis(ranked, np.asarray(index)[..., None], -1)[..., 0]


def _frame(values: xr.DataArray, over: str, **columns: np.ndarray) -> pd.DataFrame:
    """One row for each combination of the other dimensions."""
    axes = {str(dim): values[dim].values for dim in values.dims if dim != over}
    keys = (
        pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        if axes
        else pd.DataFrame()
    )
    return keys.assign(**{name: np.ravel(column) for name, column in columns.items()})
