"""`fit_psychometric` and `mutual_information` on data as users hold it."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, log_expit

import leeway


def trials(slope=0.4, lapse=0.0):
    rng = np.random.default_rng(3)
    level = rng.choice(np.arange(-10, 11, 2.5), 900)
    return level, rng.random(900) < lapse / 2 + (1 - lapse) * expit(slope * level)


def test_the_fit_solves_the_likelihood_equations_with_wald_intervals():
    level, choice = trials()
    level += 7
    fit = leeway.fit_psychometric(level, choice)
    design, chance = np.column_stack([level, np.ones(900)]), fit(level)
    np.testing.assert_allclose((choice - chance) @ design, 0, atol=1e-6)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * chance * (1 - chance) @ design)))
    margins = [fit.slope_interval[1] - fit.slope, fit.bias - fit.bias_interval[0]]
    np.testing.assert_allclose(margins, 1.96 * errors)
    assert not fit.separable


@pytest.mark.parametrize("lapse", [False, True])
@pytest.mark.parametrize(("shift", "unit"), [(1000, 1), (10_000, 1), (-1e6, 1), (5e-7, 1e-9)])
def test_the_slope_ignores_where_the_levels_start_and_their_unit(shift, unit, lapse):
    level, choice = trials(0.8, 0.1 * lapse)
    plain = leeway.fit_psychometric(level, choice, lapse)
    moved = leeway.fit_psychometric(shift + unit * level, choice, lapse)
    np.testing.assert_allclose(
        unit * np.array([moved.slope, *moved.slope_interval]),
        [plain.slope, *plain.slope_interval],
        rtol=1e-5,
    )
    np.testing.assert_allclose(moved(shift + unit * level), plain(level), atol=1e-6)


def test_a_distant_easy_level_leaves_the_slope_alone():
    level, choice = trials()
    with_easy = leeway.fit_psychometric([*level, *[1e5] * 20], [*choice, *[True] * 20])
    assert with_easy.slope == pytest.approx(leeway.fit_psychometric(level, choice).slope)


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("sign", [1, -1])
def test_separable_choices_bound_the_slope_on_one_side(repeats, sign):
    level = np.array([-3, -1, 1, 3] * repeats)
    fit = leeway.fit_psychometric(sign * level + 50, level > 0)
    bound = brentq(lambda slope: -2 * log_expit(slope * abs(level)).sum() - 1.96**2, 0, 99)
    assert fit.separable
    np.testing.assert_allclose(fit.slope_interval, sorted([sign * bound, sign * np.inf]), 1e-5)
    assert fit.slope_interval[0] <= fit.slope <= fit.slope_interval[1]
    assert fit(50) == pytest.approx(0.5, abs=1e-3)


def test_choices_that_mix_at_one_level_alone_are_separable():
    level, choice = np.repeat([-1, 0, 2], 10), np.arange(30) >= 13

    def cost(slope):
        signs = np.where(choice, 1, -1)
        return minimize_scalar(lambda bias: -log_expit(signs * (slope * level + bias)).sum()).fun

    fit = leeway.fit_psychometric(level, choice)
    assert fit.separable and fit.slope_interval[1] == np.inf
    assert 2 * (cost(fit.slope_interval[0]) - cost(100)) == pytest.approx(1.96**2, rel=1e-4)


def test_finely_spaced_separable_levels_keep_the_slope_in_its_interval():
    level = np.linspace(-1, 1, 5001)
    fit = leeway.fit_psychometric(level, level > 0.3001)
    assert fit.slope_interval[0] > 500
    assert fit.slope >= fit.slope_interval[0] * (1 - 1e-12)
    assert -fit.bias / fit.slope == pytest.approx(0.3002, abs=2e-4)


def test_a_step_with_lapses_is_separable_only_if_lapses_are_fitted():
    level = np.repeat([-3, -1, 1, 3], 50)
    choice = (level > 0) ^ (np.arange(200) % 10 == 0)
    assert not leeway.fit_psychometric(level, choice).separable
    fit = leeway.fit_psychometric(level, choice, lapse=True)
    assert fit.separable and 0 < fit.slope_interval[0] < fit.slope_interval[1] == np.inf
    assert fit.lapse == pytest.approx(0.2, abs=0.01)


def test_choices_that_never_vary_bound_nothing():
    fit = leeway.fit_psychometric([1, 2, 9], [False] * 3)
    assert fit.separable and fit.slope_interval == (-np.inf, np.inf) and fit(2) < 0.2


@pytest.mark.parametrize(
    "choice",
    [
        [0, 1, np.nan, 1],
        [False, True, None, True],
        pd.array([False, None, True, True], "boolean"),
        pd.Series([0, 1, None, 1], dtype="Int64"),
        np.ma.masked_equal([0, 1, 9, 1], 9),
        torch.tensor([0, 1, torch.nan, 1]),
        ["left", "right", np.nan, "left"],
        np.array(["left", "right", np.nan, "left"]),
        pd.Categorical(["left", None, "right", "left"]),
    ],
)
def test_missing_values_are_refused(choice):
    with pytest.raises(leeway.LeewayError, match="leave those trials out"):
        leeway.fit_psychometric([-2, -1, 1, 2], choice)
    with pytest.raises(leeway.LeewayError, match="leave those samples out"):
        leeway.mutual_information(choice, [0, 0, 1, 1])


def test_a_code_for_no_answer_is_not_advised_into_a_choice():
    with pytest.raises(leeway.LeewayError, match="leave those trials out"):
        leeway.fit_psychometric([-2, -1, 1, 2], [0, 1, -99, 1])


class OnGpu(torch.Tensor):
    """Refuses numpy until it is moved to the CPU."""

    def numpy(self, **keywords):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    __array__ = numpy

    def cpu(self):
        return self.as_subclass(torch.Tensor)


@pytest.mark.parametrize(
    "held",
    [
        pd.array,
        lambda values: pd.Series(values, dtype="category"),
        lambda values: torch.tensor(values).as_subclass(OnGpu),
        lambda values: torch.tensor(values, dtype=torch.bfloat16, requires_grad=True),
        lambda values: list(torch.tensor(values).as_subclass(OnGpu)),
    ],
)
def test_tensors_and_pandas_arrays_give_what_numpy_does(held):
    level, choice = trials()
    fit = leeway.fit_psychometric(held(level), held(choice))
    assert fit == leeway.fit_psychometric(level, choice)
    np.testing.assert_array_equal(fit(held(level)), fit(level))
    bits = leeway.mutual_information(held(level), held(choice))
    assert bits == leeway.mutual_information(level, choice) > 0.3
