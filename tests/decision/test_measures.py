"""The measures, on systems and data with known answers."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.special import expit

import leeway
from leeway.decision.combine import kaplan_yorke_dimension
from leeway.decision.measures import mean_field
from leeway.decision.measures.information import permutation_p
from leeway.decision.measures.psychometrics import ideal_observer
from leeway.decision.report.scores import pareto_front, shares_won


def test_the_logistic_map_has_exponent_ln_2():
    assert leeway.lyapunov_spectrum(
        lambda x: 4 * x * (1 - x), torch.tensor([0.3])
    ) == pytest.approx(np.log(2), abs=0.005)


def test_the_lorenz_spectrum():
    def flow(v):
        x, y, z = v
        return torch.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    def step(v, dt=0.025):
        a = flow(v)
        b = flow(v + dt / 2 * a)
        c = flow(v + dt / 2 * b)
        return v + dt / 6 * (a + 2 * b + 2 * c + flow(v + dt * c))

    spectrum = leeway.lyapunov_spectrum(step, torch.ones(3), steps=20_000, dt=0.025)
    np.testing.assert_allclose(spectrum, [0.906, 0, -14.572], atol=0.03)
    assert kaplan_yorke_dimension(spectrum) == pytest.approx(2.06, abs=0.01)


def test_a_step_may_branch_or_use_float32_weights():
    tent = leeway.lyapunov_spectrum(
        lambda x: 1.9 * x if x < 0.5 else 1.9 * (1 - x), torch.tensor([0.3]), 200
    )
    assert tent == pytest.approx(np.log(1.9))
    matrix = torch.tensor([[0.5, 1], [0, 0.9]])
    np.testing.assert_allclose(
        leeway.lyapunov_spectrum(matrix.matmul, torch.ones(2), 500), np.log([0.9, 0.5]), atol=0.01
    )


@pytest.mark.parametrize(
    "step", [lambda x: (2 * x).detach(), np.sin, lambda x: torch.tensor([x[0].item()])]
)
def test_a_step_without_a_gradient_is_refused(step):
    with pytest.raises(leeway.LeewayError, match="cannot be differentiated"):
        leeway.lyapunov_spectrum(step, torch.tensor([0.3]))


def test_mean_field_theory():
    gains = [1.2, 1.5, 2, 3]
    np.testing.assert_allclose(
        list(map(mean_field.variance, gains)), [0.243, 0.748, 1.925, 5.446], atol=1e-3
    )
    np.testing.assert_allclose(
        list(map(mean_field.exponent, gains)), [0.0119, 0.0467, 0.1125, 0.2355], atol=3e-4
    )
    noises = [0, 0.05, 0.2, 0.5, 1]
    onsets = list(map(mean_field.onset_of_chaos, noises))
    np.testing.assert_allclose(onsets, [1, 1.066, 1.268, 1.674, 2.355], atol=1e-3)
    np.testing.assert_allclose(list(map(mean_field.exponent, onsets, noises)), 0, atol=1e-3)
    assert mean_field.exponent(0.5) == -0.5


def test_the_monkeys_psychometric_slope(outside_data):
    trials = pd.read_csv(outside_data / "roitman_rts.csv").query("monkey == 1")
    chose_one = trials["trgchoice"] == 1
    fit = leeway.fit_psychometric(
        trials["coh"] * np.where(chose_one == trials["correct"], 1, -1), chose_one
    )
    assert (fit.slope, fit.bias) == (
        pytest.approx(18.84, abs=0.01),
        pytest.approx(-0.075, abs=0.001),
    )


@pytest.mark.parametrize("lapse", [0, 0.15])
def test_fits_recover_a_known_curve_within_their_intervals(lapse):
    rng, coherence = (
        np.random.default_rng(0),
        np.tile([-1, -0.5, -0.25, -0.1, 0, 0.1, 0.25, 0.5, 1], 200),
    )
    chance = lapse / 2 + (1 - lapse) * expit(8 * coherence + 0.3)
    fits = [
        leeway.fit_psychometric(coherence, rng.random(len(chance)) < chance, bool(lapse))
        for _ in range(300)
    ]
    np.testing.assert_allclose(
        np.mean([(f.slope, f.bias, f.lapse) for f in fits], 0), [8, 0.3, lapse], rtol=0.05
    )
    assert 0.91 <= np.mean([f.slope_interval[0] < 8 < f.slope_interval[1] for f in fits]) <= 0.98


def test_fits_stay_finite_when_choices_separate_or_never_vary():
    coherence = np.tile([-0.5, -0.1, 0.1, 0.5], 50)
    assert 50 < leeway.fit_psychometric(coherence, coherence > 0).slope < 1000
    assert leeway.fit_psychometric(coherence, coherence < 9).slope == pytest.approx(0, abs=1e-6)
    with pytest.raises(leeway.LeewayError, match="boolean"):
        leeway.fit_psychometric(coherence, 1 + (coherence > 0))


def test_the_ideal_observer_counts_frames():
    np.testing.assert_allclose(ideal_observer(np.array([-1, 0, 0.5]), 2), [0, 0.5, 0.75])
    assert ideal_observer(np.array([0.5]), 3) == pytest.approx(0.75**3 + 3 * 0.75**2 * 0.25)


def test_mutual_information():
    rng = np.random.default_rng(0)
    a = rng.random(200_000) < 0.5
    assert leeway.mutual_information(a, a ^ (rng.random(len(a)) < 0.11)) == pytest.approx(
        0.5, abs=0.005
    )
    assert leeway.mutual_information(list("abcd") * 500, list("wxyz") * 500) == pytest.approx(
        2, abs=0.005
    )
    small_samples = [
        leeway.mutual_information(*rng.integers(3, size=(2, 100))) for _ in range(1000)
    ]
    assert abs(np.mean(small_samples)) < 0.003  # it would be 0.029 without the correction


def test_the_permutation_test_matches_fishers_exact_one():
    table = np.array([[30, 20], [20, 30]])
    assert permutation_p(table[None], 100_000, np.random.default_rng(0)) == pytest.approx(
        stats.fisher_exact(table).pvalue, abs=0.003
    )


def test_the_front_and_the_share_of_weightings_won():
    cells = np.array([[1, 0], [0, 1], [0.6, 0.6], [0.5, 0.5]])
    assert pareto_front(cells).tolist() == [True, True, True, False]
    np.testing.assert_allclose(shares_won(cells[..., None]), [0.4, 0.4, 0.2, 0], atol=0.03)
