"""Differences paired by seed, with intervals that hold for many cells at once."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from leeway.stats.intervals import FEWEST_SEEDS, RESAMPLES

ERROR_RATE = 0.05
_ROUNDING = 1e-9  # relative differences below this are ties


def simultaneous_means(differences: np.ndarray) -> pd.DataFrame:
    """A row for each cell of (cell, seed) differences, in which NaN marks a missing seed.

    Student's intervals are widened until they satisfy two corrections. Bonferroni's makes them
    cover all the true means at once, if differences are normal. Westfall and Young's flips the
    signs of whole seeds, and so keeps the chance of any false finding within 5% for differences
    of any symmetric shape, however coarse, tied or dependent between cells. Each interval is
    then stretched towards its longer tail, since few seeds tend to miss that tail.
    """
    seeds = (~np.isnan(differences)).sum(-1)
    tested = seeds >= FEWEST_SEEDS
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean = np.nanmean(differences, -1)
        error = np.nanstd(differences, -1, ddof=1) / np.sqrt(seeds)
        # Seeds that all give one difference say nothing of its spread.
        varies = tested & (error > _ROUNDING * abs(mean))
        lean = np.where(varies, _lean(differences - mean[:, None], seeds), 0)
    p, t = np.full((2, len(mean)), np.nan)
    if tested.any():
        own, least = _flipped_p_values(differences[tested])
        # A long tail that points at zero weakens a finding, just as it stretches the interval.
        weak = lean * mean < 0
        weakened = _unstretched(abs(mean[weak]) / error[weak], abs(lean[weak]))
        own[weak[tested]] = 2 * stdtr(seeds[weak] - 1, -weakened)
        as_small = np.searchsorted(least, own * (1 + _ROUNDING), "right") / len(least)
        p[tested] = np.maximum(as_small, own * tested.sum()).clip(max=1)
        level = min(least[int(ERROR_RATE * len(least))], ERROR_RATE / tested.sum())
        bounded = varies & (level > 0)
        t[bounded] = -stdtrit(seeds[bounded] - 1, level / 2)
    return pd.DataFrame(
        {
            "estimate": mean,
            "low": mean - error * _stretched(t, (-lean).clip(0)),
            "high": mean + error * _stretched(t, lean.clip(0)),
            "p_corrected": p,
            "differs": p <= ERROR_RATE,
            "seeds": seeds,
        }
    )


def pseudo_values(values: np.ndarray, members: np.ndarray, seeds: int) -> np.ndarray:
    """From (cell, pair) values and their (pair, 2) members, each seed's (cell, seed) term.

    Pairs that share a seed are dependent. The jackknife's terms are nearly independent, and
    their mean is that of the pairs. A seed that is in no defined pair has NaN.
    """
    defined, filled = ~np.isnan(values), np.nan_to_num(values)
    own_sum, own_count = np.zeros((2, len(values), seeds))
    for member in members.T:
        np.add.at(own_sum.T, member, filled.T)
        np.add.at(own_count.T, member, defined.T)
    total, count = filled.sum(-1, keepdims=True), defined.sum(-1, keepdims=True)
    used = (own_count > 0).sum(-1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        without = np.where(own_count > 0, (total - own_sum) / (count - own_count), np.nan)
        pull = np.nan_to_num(np.nanmean(without, -1, keepdims=True) - without)
        return np.where(own_count > 0, total / count + (used - 1) * pull, np.nan)


def _lean(centred: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Twice the coefficient of Johnson's (1978) correction to t for skewness.

    The samples that mislead are those that miss a tail, and they understate its skew too.
    """
    squares, cubes = np.nanmean(centred**2, -1), np.nanmean(centred**3, -1)
    skewness = cubes / squares**1.5 * np.sqrt(seeds * (seeds - 1)) / (seeds - 2)
    return np.nan_to_num(skewness / (3 * np.sqrt(seeds)))


def _stretched(t: np.ndarray, lean: np.ndarray) -> np.ndarray:
    return t + lean * (2 * t**2 + 1)


def _unstretched(reach: np.ndarray, lean: np.ndarray) -> np.ndarray:
    """The t that is stretched to this many standard errors, or 0."""
    beyond = (reach - lean).clip(0)
    return 2 * beyond / (1 + np.sqrt(1 + 8 * lean * beyond))


def _flipped_p_values(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's p value by Student's test, and the least of any cell under each flip, sorted."""
    counts = (~np.isnan(differences)).sum(-1)
    values = np.nan_to_num(differences[:, ~np.isnan(differences).all(0)])
    signs = _signs(values.shape[1])
    own, least = np.ones(len(values)), np.ones(len(signs))
    for count in np.unique(counts):
        cells = (counts == count) & values.any(-1)
        if cells.any():
            # No flip changes the sum of squares, so among these cells t grows with this share.
            squares = count * (values[cells] ** 2).sum(-1, keepdims=True)
            shares = (values[cells] @ signs.T) ** 2 / squares
            own[cells] = _student_p(shares[:, 0], count)
            least = np.minimum(least, _student_p(shares.max(0), count))
    return own, np.sort(least)


def _student_p(share: np.ndarray, count: int) -> np.ndarray:
    """Two-sided, from the share of the sum of squares that the mean accounts for."""
    rest = np.where(share < 1 - _ROUNDING, 1 - share, 0)
    with np.errstate(divide="ignore"):
        return 2 * stdtr(count - 1, -np.sqrt((count - 1) * share / rest))


def _signs(seeds: int) -> np.ndarray:
    """(flip, seed): every flip but mirror images, or a fixed sample. The first flips nothing."""
    if 2 ** (seeds - 1) <= 2 * RESAMPLES:
        return np.array([(1.0, *rest) for rest in product((1.0, -1.0), repeat=seeds - 1)])
    drawn = np.random.default_rng(0).choice((1.0, -1.0), (RESAMPLES - 1, seeds))
    return np.vstack([np.ones(seeds), drawn])
