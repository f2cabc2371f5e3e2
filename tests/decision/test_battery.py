"""The four experiments on rate networks, against theory, null cases and independent prototypes."""

import numpy as np
import pytest
import torch
import xarray as xr
from scipy.integrate import solve_ivp

import leeway
from leeway.decision.engines import stretch_torch
from leeway.decision.measures import mean_field, trials
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import random_coupling
from leeway.decision.report.scores import score_table
from leeway.decision.report.tables import information_tests, windows
from leeway.decision.settings import Weights
from tests.kernels import cases

PLAIN = {"nudge_sizes": [], "spectrum_seeds": 0, "trials": 126}
BRIEF = PLAIN | {"settle_time": 5, "chaos_time": 2, "max_lag": 3, "trial_time": 4}


def random(units, **settings):
    return {"kind": "random", "units": units, **settings}


def test_the_error_of_a_step_falls_in_proportion_to_dt():
    start = leeway.simulate(random(20), seeds=1, gains=[2], noises=[0], trials=1, steps=0)[
        "state"
    ].values.ravel()
    coupling = random_coupling(0, 20).double().numpy()
    exact = solve_ivp(
        lambda _, x: 2 * coupling @ np.tanh(x) - x, (0, 2), start, rtol=1e-10, atol=1e-10
    ).y[:, -1]
    errors = [
        np.abs(
            leeway.simulate(
                random(20), seeds=1, gains=[2], noises=[0], trials=1, steps=round(2 / dt), dt=dt
            )["state"].values
            - exact
        ).max()
        for dt in (0.1, 0.05, 0.025)
    ]
    np.testing.assert_allclose(np.diff(np.log2(errors)), -1, atol=0.1)


@pytest.mark.parametrize(("gain", "noise"), [(0, 0.5), (2, 0), (1.5, 0.5)])
def test_the_variance_of_the_state_follows_theory(gain, noise):
    state = leeway.simulate(
        random(1000), seeds=2, gains=[gain], noises=[noise], trials=16, steps=1000, dt=0.05
    )
    assert np.square(state["state"]).mean() == pytest.approx(
        mean_field.variance(gain, noise), rel=0.07
    )


def test_the_tangent_is_the_derivative_of_the_step():
    circuit, _, state, evidence, noise, tangent = cases.stretch(9, 4, 1, True)
    _, wanted = torch.func.jvp(
        lambda x: circuit.step(x, 2, evidence[0], noise[0]), (state[0],), (tangent[0],)
    )
    stretch_torch.advance(
        circuit, Cells(torch.tensor([2.0]), torch.ones(1)), state, evidence, noise, tangent
    )
    torch.testing.assert_close(tangent[0], wanted)


def test_a_stable_origin_has_the_exponents_of_its_matrix():
    settings = BRIEF | {"settle_time": 50, "chaos_time": 300, "spectrum_seeds": 1, "dt": 0.02}
    results = leeway.decide(random(16), seeds=1, gains=[0.6], noises=[0], **settings)
    wanted = np.sort(-1 + 0.6 * np.linalg.eigvals(random_coupling(0, 16)).real)[::-1]
    assert results["ftle"].item() == pytest.approx(wanted[0], abs=0.01)
    np.testing.assert_allclose(results["spectrum"][0, 0], wanted, atol=0.035)
    assert results["dimension"] == results["entropy_rate"] == 0


def test_exponents_approach_mean_field_theory_as_units_grow():
    settings = BRIEF | {"settle_time": 30, "chaos_time": 60, "readout": "random"}
    gaps = [
        mean_field.exponent(3)
        - leeway.decide(random(n), seeds=seeds, gains=[3], noises=[0], **settings)["ftle"].mean()
        for n, seeds in [(40, 12), (160, 6), (640, 2)]
    ]
    assert gaps[0] > gaps[1] > gaps[2] > 0
    assert gaps[2] < 0.05


@pytest.mark.parametrize("chaos_time", [0.1, 200])
def test_no_coupling_gives_an_exponent_near_minus_one(chaos_time):
    results = leeway.decide(
        random(8), seeds=1, gains=[0], noises=[0, 1], **BRIEF | {"chaos_time": chaos_time}
    )
    np.testing.assert_allclose(results["ftle"], np.log(0.9) / 0.1, rtol=1e-4)


def test_a_stable_noiseless_network_neither_flips_nor_remembers_for_ever():
    results = leeway.decide(
        random(64), seeds=3, gains=[0.5], noises=[0], **PLAIN | {"trials": 1008}
    )
    assert results["flip_probability"].max() <= 0.001
    assert 3 < results["horizon"].min() <= results["horizon"].max() < 20
    assert not results["horizon_censored"].any()


def test_a_network_cut_off_from_its_input_answers_to_nothing():
    results = leeway.decide(
        random(6, input_scale=0), seeds=400, gains=[1], noises=[0.3], **BRIEF | {"trials": 252}
    )
    assert (results["influence"] == 0).all()
    for name in "control", "slope", "mutual_information":
        values = results[name].values.reshape(400, -1)[:, 0]
        assert abs(values.mean()) < 3.5 * values.std() / 20
    assert 0.2 < results["flexibility"].mean() <= 0.25  # a choice that lingers is below chance
    p = np.array(
        [information_tests(results.isel(seed=[k, k + 200]))["p"].item() for k in range(200)]
    )
    assert 0.015 <= (p < 0.05).mean() <= 0.09
    assert 0.4 <= (p < 0.5).mean() <= 0.6


@pytest.mark.parametrize(
    ("gain", "noise", "ftle", "flips", "horizon", "accuracy", "flexibility"),
    [
        (0.5, 0, -0.54, 0, 9, 0.70, 0.97),
        (3, 0, 0.18, 0.5, 2, 0.60, 0.74),
        (1, 0.2, -0.12, 0, 8, 0.68, 0.96),
        (1.5, 0.5, -0.07, 0, 4, 0.64, 0.88),
    ],
)
def test_the_random_network_agrees_with_independent_prototypes(
    gain, noise, ftle, flips, horizon, accuracy, flexibility
):
    results = leeway.decide(
        {"kind": "random"}, seeds=3, gains=[gain], noises=[noise], **PLAIN | {"trials": 378}
    )
    medians = results.median("seed")
    assert medians["ftle"].item() == pytest.approx(ftle, abs=0.035)
    assert medians["flip_probability"].item() == pytest.approx(flips, abs=0.06)
    assert medians["horizon"].item() == pytest.approx(horizon, abs=1)
    assert results["accuracy"].sel(coherence=0.128).mean() == pytest.approx(accuracy, abs=0.1)
    assert medians["flexibility"].item() == pytest.approx(flexibility, abs=0.05)


def test_decision_time_agrees_with_independent_prototypes():
    settings = PLAIN | {"trials": 2016, "chaos_time": 0.1, "max_lag": 1, "seeds": 3}
    assert leeway.decide({"kind": "random"}, gains=[1], noises=[0], **settings)[
        "decision_time"
    ].median() == pytest.approx(4.5, abs=0.5)
    never = leeway.decide({"kind": "random"}, gains=[3], noises=[0.5], **settings)
    assert never["decision_time"].isnull().all()
    assert not never["responsive"].any()


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_results_are_identical_however_the_work_is_cut(monkeypatch, engine):
    settings = BRIEF | {
        "seeds": [4, 1, 2],
        "gains": [3, 0.5, 2],
        "noises": [0.3, 0],
        "engine": engine,
        "nudge_sizes": [0.1],
        "spectrum_seeds": 2,
        "spectrum_time": 3,
    }
    whole = leeway.decide(random(21), **settings)
    xr.testing.assert_equal(
        whole,
        leeway.decide(random(21), seeds_per_job=2, gains_per_job=2, noises_per_job=1, **settings),
    )
    monkeypatch.setattr(trials, "FLOATS_A_CELL", 21 * 50)
    monkeypatch.setattr(trials, "floats_at_once", lambda device: 1)
    xr.testing.assert_allclose(whole, leeway.decide(random(21), **settings), rtol=1e-5, atol=1e-6)


def test_untrained_readouts_use_the_evidence_less_well():
    information = [
        leeway.decide(
            random(40), seeds=5, gains=[1], noises=[0.2], readout=readout, **BRIEF | {"trials": 504}
        )["mutual_information"].mean()
        for readout in ("fitted", "random", "unit")
    ]
    assert information[0] > max(information[1:]) > 0


def test_scores_ignore_the_rest_of_the_grid_and_windows_find_the_most_chaos():
    results = leeway.decide(random(16), seeds=3, gains=[0.5, 1, 3], noises=[0.1], **BRIEF)
    scores = score_table(results, Weights())["estimate"]
    assert scores.between(0, 1).all()
    assert score_table(results.isel(gain=[1]), Weights())["estimate"].item() == scores[1]
    only = Weights(horizon=0, mutual_information=0, slope=0, flexibility=5)
    np.testing.assert_allclose(
        score_table(results, only)["estimate"], results["flexibility"].median("seed")[:, 0]
    )

    results["horizon"][:], results["ftle"][:] = [[4], [9], [1]], [[-0.5], [-0.1], [0.2]]
    np.testing.assert_equal(windows(results, [1, 5, 10])["estimate"].values, [0.2, -0.1, np.nan])
