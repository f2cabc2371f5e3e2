import numpy as np
import pytest
import torch
from scipy import stats

from leeway.compute.streams import Stream, shuffles, stream_keys


def test_numbers_depend_only_on_seed_purpose_and_position():
    whole = Stream(3, "a").normal_at(range(6), 50, 7)
    assert torch.equal(Stream(3, "a", skip=20).normal_at(range(4, 6), 11, 7), whole[4:, 20:31])
    assert not torch.equal(Stream(4, "a").normal(50, 7), whole[0])
    assert not torch.equal(Stream(3, "b").normal(50, 7), whole[0])


def test_normal_draws_are_the_quantiles_of_uniform_ones():
    stream = Stream(0, "test")
    exact = stats.norm.ppf(stream.uniform(3, 700_001).double() + 2**-25)
    assert abs(exact).max() > 4.5
    np.testing.assert_allclose(stream.normal(3, 700_001), exact, rtol=4e-7)


def test_normal_draws_are_normal_and_unrelated():
    draws = Stream(0, "test").normal_at(range(200), 5000).double().numpy()
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.001
    other_seed = Stream(1, "test").normal_at(range(200), 5000).numpy()
    for a, b in (draws[1:], draws[:-1]), (draws[:, 1:], draws[:, :-1]), (draws, other_seed):
        assert abs((a * b).mean()) < 4e-3
        assert abs((a * a * b * b).mean() - 1) < 1.5e-2


@pytest.mark.parametrize("count", [1, 2, 65, 6001, 16_384, 100_003])
def test_shuffles_are_permutations(count):
    orders = shuffles(stream_keys([0, 1], "order"), torch.tensor([0, 7]), count)
    assert torch.equal(orders.sort().values, torch.arange(count).expand(2, -1))


@pytest.mark.parametrize("count", [7, 300])
def test_shuffles_put_anything_anywhere_and_next_to_anything(count):
    rounds = 20_000
    orders = shuffles(stream_keys([0] * rounds, "order"), torch.arange(rounds), count).numpy()
    for values in orders[:, 0], orders[:, -1], (orders[:, 1] - orders[:, 0]) % count - 1:
        assert stats.chisquare(np.bincount(values)).pvalue > 0.001
