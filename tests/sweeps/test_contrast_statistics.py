"""Simultaneous intervals, against textbook values and in seeded simulations."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from leeway.stats.contrasts import pseudo_values, simultaneous_means

RUNS = 400
MOST_ERRORS = stats.binom.ppf(0.995, RUNS, 0.05)


def gappy(rng, shape):
    return np.where(rng.random(shape) < 0.15, np.nan, rng.normal(size=shape))


NULLS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "dependent": lambda rng, shape: rng.normal(size=shape[1]) + 0.3 * rng.normal(size=shape),
    "skewed on both sides": lambda rng, shape: np.subtract(*rng.lognormal(0, 2, (2, *shape))),
    "tied": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "rare": lambda rng, shape: np.subtract(*rng.poisson(0.3, (2, *shape))).astype(float),
    "gappy": gappy,
}


@pytest.mark.parametrize(("null", "seeds"), [*product(NULLS, [6, 9]), ("normal", 16)])
def test_with_no_effect_any_cell_differs_in_at_most_one_study_in_twenty(null, seeds):
    rng = np.random.default_rng(1)
    found = [simultaneous_means(NULLS[null](rng, (30, seeds))) for _ in range(RUNS)]
    assert sum(each["differs"].any() for each in found) <= MOST_ERRORS


def test_the_intervals_cover_all_true_means_at_once_and_find_the_planted_ones():
    rng = np.random.default_rng(2)
    means = np.r_[3, -3, np.zeros(28)]
    found = [simultaneous_means(means[:, None] + rng.normal(size=(30, 10))) for _ in range(RUNS)]
    misses = sum(((each["low"] > means) | (each["high"] < means)).any() for each in found)
    assert 3 <= misses <= MOST_ERRORS
    assert np.mean([each["differs"][:2].all() for each in found]) > 0.8
    for each in found:
        assert (each["differs"] == ((each["low"] > 0) | (each["high"] < 0))).all()


@pytest.mark.parametrize(("seeds", "rate"), [(12, 0.15), (32, 0.05)])
def test_skewed_differences_are_covered_too(seeds, rate):
    """Student's intervals alone miss in 45% and 28% of these studies."""
    rng, runs = np.random.default_rng(6), 200
    found = [simultaneous_means(rng.exponential(size=(30, seeds))) for _ in range(runs)]
    misses = sum(((each["low"] > 1) | (each["high"] < 1)).any() for each in found)
    assert misses <= stats.binom.ppf(0.995, runs, rate)


def test_without_skew_the_corrected_p_is_the_larger_of_two_plain_ones():
    half = np.random.default_rng(3).normal(size=(4, 3))
    differences = np.hstack([half, np.zeros((4, 1)), -half]) + np.c_[[0.1, 0.5, 1, 3]]
    own = stats.ttest_1samp(differences, 0, axis=1).pvalue
    flips = np.array(list(product([1, -1], repeat=7)))
    least = stats.ttest_1samp(differences * flips[:, None], 0, axis=2).pvalue.min(1)
    flipped = (least <= own[:, None] * 1.000001).mean(1)
    expected = np.maximum(flipped, 4 * own).clip(max=1)
    np.testing.assert_allclose(simultaneous_means(differences)["p_corrected"], expected)


def test_few_seeds_and_tied_seeds_give_no_interval():
    found = simultaneous_means(np.array([[2.0] * 8, [0] * 8, [9, 9.1, 9, 9, 9] + [np.nan] * 3]))
    assert found["estimate"].tolist() == pytest.approx([2, 0, 9.02])
    assert found[["low", "high"]].isna().all(axis=None)
    assert found["differs"].tolist() == [True, False, False]
    assert found["seeds"].tolist() == [8, 8, 5]


def test_pseudo_values_are_the_jackknife_of_the_mean_over_pairs():
    members = np.column_stack(np.triu_indices(5, 1))
    values = np.random.default_rng(4).normal(size=(1, 10))
    without = np.array([values[0, (members != seed).all(1)].mean() for seed in range(5)])
    found = pseudo_values(values, members, 6)[0]
    np.testing.assert_allclose(found[:5], 5 * values.mean() - 4 * without)
    assert np.isnan(found[5])


def test_distances_that_share_seeds_do_not_inflate_the_error():
    rng, members = np.random.default_rng(5), np.column_stack(np.triu_indices(10, 1))
    errors = 0
    for _ in range(RUNS):
        places = rng.normal(size=(2, 8, 10, 3))
        a, b = np.linalg.norm(places[:, :, members[:, 0]] - places[:, :, members[:, 1]], axis=-1)
        errors += simultaneous_means(pseudo_values(a - b, members, 10))["differs"].any()
    assert errors <= MOST_ERRORS
