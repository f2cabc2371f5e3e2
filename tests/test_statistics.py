import numpy as np
import pytest
import xarray as xr

from leeway.stats.intervals import (
    holm,
    mean_over_seeds,
    median_over_pairs,
    median_over_seeds,
    p_of_no_rise,
    share_of_seeds,
)
from leeway.training.pairing import pairs_of


def as_pairs(values, members):
    seeds = {"first_seed": ("pair", members[:, 0]), "second_seed": ("pair", members[:, 1])}
    return xr.DataArray(values, seeds, ["study", "pair"])


def dependent_distances(rng, studies, seeds, members):
    """Some seeds lie far out, and so are far from all the others."""
    points = rng.normal(size=(studies, seeds, 4)) * rng.lognormal(0, 0.4, (studies, seeds, 1))
    return np.linalg.norm(points[:, members[:, 0]] - points[:, members[:, 1]], axis=-1)


def coverage(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).mean()


@pytest.mark.parametrize(("seeds", "partners"), [(32, 64), (139, 30)])
def test_intervals_over_dependent_pairs_cover_at_their_nominal_rate(seeds, partners):
    rng, members = np.random.default_rng(0), pairs_of(seeds, partners)
    truth = np.median(dependent_distances(rng, 400_000, 2, pairs_of(2, 2)))
    table = median_over_pairs(as_pairs(dependent_distances(rng, 800, seeds, members), members))
    assert 0.93 <= coverage(table, truth) <= 0.985


def test_the_test_for_growth_keeps_its_level_and_finds_real_growth():
    rng, members = np.random.default_rng(1), pairs_of(32, 64)
    before, after = (dependent_distances(rng, 800, 32, members) for _ in range(2))
    assert 0.02 <= (p_of_no_rise(as_pairs(after - before, members)) < 0.05).mean() <= 0.07
    assert (p_of_no_rise(as_pairs(1.6 * after - before, members)) < 0.05).mean() > 0.9


@pytest.mark.parametrize("summary", [median_over_seeds, mean_over_seeds])
def test_intervals_over_seeds_cover_at_their_nominal_rate(summary):
    values = xr.DataArray(np.random.default_rng(2).normal(size=(4000, 32)), dims=["study", "seed"])
    assert 0.94 <= coverage(summary(values), 0) <= 0.99


def test_never_ranks_last_and_undefined_is_counted_out():
    table = median_over_seeds(
        xr.DataArray([[1, np.inf, np.inf], [1, np.nan, 3]], dims=["cell", "seed"])
    )
    assert table["estimate"].tolist() == [np.inf, 2]
    assert table["seeds"].tolist() == [3, 2]


def test_a_share_of_all_seeds_is_still_uncertain():
    table = share_of_seeds(xr.DataArray([[1] * 6, [0, 1] * 3], dims=["cell", "seed"]))
    np.testing.assert_allclose(
        table[["estimate", "low", "high"]],
        [[1, 0.025 ** (1 / 6), 1], [0.5, 0.1181, 0.8819]],
        atol=1e-4,
    )


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.5])), [0.09, 0.04, 0.09, 0.5])
