import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from leeway.training.alignment.assignment import assign

SCORES = {
    "normal": lambda random, shape: random.normal(size=shape),
    "many ties": lambda random, shape: random.integers(3, size=shape),
    "rank one": lambda random, shape: random.normal(size=(*shape[:2], 1)) * np.arange(shape[2]),
    "uneven": lambda random, shape: random.normal(size=shape) * 10 ** random.normal(0, 3, shape),
    "zeros": lambda random, shape: np.zeros(shape),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("size", [1, 2, 7, 33, 100])
def test_the_total_is_scipys_from_any_prices(kind, size):
    random = np.random.default_rng(size)
    scores = SCORES[kind](random, (20, size, size))
    best = [score[linear_sum_assignment(score, maximize=True)].sum() for score in scores]
    for prices in None, random.normal(size=(20, size)):
        columns = assign(scores, prices)
        assert (np.sort(columns) == np.arange(size)).all()
        totals = np.take_along_axis(scores, columns[..., None], 2).sum((1, 2))
        np.testing.assert_allclose(totals, best, rtol=1e-12)


def test_scores_that_are_not_finite_are_refused():
    with pytest.raises(FloatingPointError):
        assign(np.array([[0, np.nan], [1, 2]]))
