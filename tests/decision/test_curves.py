"""The horizon and the decision time."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

from leeway.decision.measures.curves import decision_time, horizon

TIMES = np.arange(1, 41) / 2


def test_the_horizon_outlasts_a_dip_in_control():
    control = np.array([[0.9, 0.5, 0.4, 0.1], [0.9, -0.8, 0.7, -0.4], [0.2, 0.1, 0, 0], [1] * 4])
    assert horizon(control, 0.5).tolist() == [1, 2, 0, 3]


def accuracy(time, plateau, scale):
    return ndtr(ndtri(plateau) * -np.expm1(-time / scale))


def measured(trials, plateau, scale, runs, memory=2):
    """Decision times of a leaky integrator, whose errors last for `memory` within a trial."""
    rng, keep = np.random.default_rng(trials), np.exp(-0.5 / memory)
    curves = []
    for _ in range(runs):
        kicks = rng.standard_normal((trials, len(TIMES)), np.float32)
        kicks[:, 1:] *= np.sqrt(1 - keep**2)
        noise = lfilter([1], [1, -keep], kicks)
        curves.append((noise < ndtri(accuracy(TIMES, plateau, scale))).mean(0))
    return decision_time(TIMES, np.array(curves), 0.75)


@pytest.mark.parametrize(("plateau", "scale"), [(0.9, 6), (0.8, 3), (0.77, 3)])
def test_the_median_decision_time_is_the_true_one_with_few_trials_or_many(plateau, scale):
    true = brentq(lambda time: accuracy(time, plateau, scale) - 0.75, 0, 20)
    few, many = (
        np.median(np.nan_to_num(measured(trials, plateau, scale, runs), nan=np.inf))
        for trials, runs in [(504, 200), (8064, 20)]
    )
    assert few == pytest.approx(many, rel=0.1)
    assert many == pytest.approx(true, rel=0.05)


@pytest.mark.parametrize("memory", [1, 5, 100])
def test_accuracy_that_levels_off_at_71_percent_seldom_gives_a_decision_time(memory):
    assert np.isfinite(measured(504, 0.71, 2, 400, memory)).mean() < 0.05


def test_curves_that_never_rise_or_rise_at_once():
    curves = np.full((3, 40), [[0.5], [0.1], [1]])
    np.testing.assert_equal(decision_time(TIMES, curves, 0.75), [np.nan, np.nan, 0.5])
