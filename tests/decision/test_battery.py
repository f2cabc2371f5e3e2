"""The experiments on rate networks, against theory, null cases and independent prototypes."""

import numpy as np
import pytest
import torch
import xarray as xr
from scipy.integrate import solve_ivp
from scipy.special import ndtr
from scipy.stats import entropy

import leeway
from leeway.compute.streams import Stream
from leeway.decision import plan
from leeway.decision.engines import stretch_torch
from leeway.decision.measures import mean_field, trials
from leeway.decision.measures.psychometrics import ideal_observer
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import RateNetwork, random_coupling, random_input_weights
from leeway.decision.report.hypotheses import information_tests
from leeway.decision.report.scores import score_table, shares_of_bounds
from leeway.decision.report.tables import windows
from leeway.decision.settings import Weights
from leeway.validation import read_study
from tests.kernels import cases

PLAIN = {"nudge_sizes": [], "spectrum_seeds": 0, "trials": 126, "durations": [1]}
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
    settings = BRIEF | {"settle_time": 30, "chaos_time": 40, "readout": "random", "max_lag": 1}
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
    horizons = results["horizon"].sel(pulse=0.5)
    assert 3 < horizons.min() <= horizons.max() < 20
    assert (results["horizon"].diff("pulse") > 0).all()
    assert not results["horizon_censored"].any()


def test_a_network_cut_off_from_its_input_answers_to_nothing():
    results = leeway.decide(
        random(6, input_scale=0), seeds=100, gains=[1], noises=[0.3], **BRIEF | {"trials": 504}
    )
    assert (results["influence"] == 0).all()
    assert (results["control"] == 0).all()
    for name in "slope", "mutual_information", "reason_response":
        values = results[name].values.reshape(100, -1)[:, 0]
        assert abs(values.mean()) < 3.5 * values.std() / 10
    assert 0.2 < results["flexibility"].mean() <= 0.25  # a choice that lingers is below chance
    # Trials share their starting states, which must not upset the test.
    p = np.array([information_tests(results.isel(seed=[k]))["p"][0] for k in range(100)])
    assert (p < 0.05).mean() <= 0.1
    assert 0.3 <= (p < 0.5).mean() <= 0.62


@pytest.mark.parametrize(
    ("gain", "noise", "wanted"),
    [
        (0.5, 0, {"ftle": -0.54, "flip_probability": 0, "horizon": 9, "flexibility": 0.97}),
        (3, 0, {"ftle": 0.18, "flip_probability": 0.5, "horizon": 2, "flexibility": 0.74}),
        (1, 0.2, {"ftle": -0.12, "flip_probability": 0, "horizon": 8, "flexibility": 0.96}),
    ],
)
def test_the_random_network_agrees_with_independent_prototypes(gain, noise, wanted):
    settings = PLAIN | {"trials": 1008, "durations": [20, 100], "max_lag": 12}
    results = leeway.decide({"kind": "random"}, seeds=2, gains=[gain], noises=[noise], **settings)
    found = results.sel(pulse=0.5).mean("seed").squeeze()
    allowed = {"ftle": 0.04, "flip_probability": 0.08, "horizon": 1.5, "flexibility": 0.06}
    for name, value in wanted.items():
        assert found[name].item() == pytest.approx(value, abs=allowed[name]), name
    nudged, renoised = found["leeway"]
    np.testing.assert_allclose(nudged, [0, 0.65 if gain == 3 else 0], atol=0.2)
    np.testing.assert_allclose(renoised, [0.34, 0.41] if noise else np.nan, atol=0.2)
    if gain == 3:
        assert results["decision_time"].isnull().all()
        assert not results["responsive"].any()
    else:
        assert found["decision_time"] == pytest.approx(4.5, abs=1)


def test_the_double_pass_on_a_linear_unit_has_its_closed_form():
    """Weak input keeps it linear. At a tie, both copies share the evidence's part of its state."""
    settings = BRIEF | {"trials": 20_000, "durations": [8], "frame_time": 0.1, "trial_time": 0.1}
    settings |= {"frame_size": 0.01, "readout_noise": 1e-9, "readout": "unit", "settle_time": 8}
    results = leeway.decide(random(2), seeds=1, gains=[0], noises=[0.002], **settings).squeeze()
    read = Stream(0, "readout").normal(2).argmax()
    push = 0.01 * random_input_weights(0, 2)[0, read].item()
    shared, own = (0.1 * push) ** 2 / 0.19, 0.2 * 0.002**2 / 0.19
    found = results.sel(difference="noise")
    assert found["open_at_tie"] == pytest.approx(
        2 / np.pi * np.arccos(shared / (shared + own)), abs=0.08
    )
    assert found["reason_response"] == pytest.approx(2 * ndtr(push / own**0.5) - 1, abs=0.04)
    assert results["open_at_tie"].sel(difference="nudge") < 0.01


def test_strong_evidence_quenches_chaos():
    settings = BRIEF | {"settle_time": 20, "chaos_time": 40, "durations": [40], "frame_size": 4}
    results = leeway.decide(random(100), seeds=2, gains=[3], noises=[0], readout="unit", **settings)
    assert (results["ftle"] > 0.05).all()
    assert (results["driven_ftle"].sel(driving_coherence=1) < 0).all()


def test_a_cell_takes_as_many_steps_as_the_forecast_counts(monkeypatch):
    steps = []

    def counted(network, cells, state, inputs, noise, tangent):
        steps.append(len(cells) * len(inputs) * state.shape[1] * (1 if tangent is None else 2))

    monkeypatch.setattr(RateNetwork, "advance", counted)
    settings = {"seeds": 1, "gains": [1], "spectrum_seeds": 0, "dt": 0.5}
    leeway.decide(random(2), **settings)
    (own,) = read_study(
        {"decision": {"networks": [random(2, name="a")], **settings}}
    ).decision.networks
    assert sum(steps) == pytest.approx(8 * plan.battery_time(own, 2) / 0.5)
    # At 256 units, release 0.1.0 took 13.0 million for fewer measures.
    assert plan.battery_time(own, 256) / 0.1 < 13.0e6 / 2.3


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
    results = leeway.decide(random(16), seeds=3, gains=[0.5, 1, 3], noises=[0.1, 1], **BRIEF)
    scores = score_table(results, Weights())["estimate"]
    assert scores.between(0, 1).all()
    assert score_table(results.isel(gain=[1]), Weights())["estimate"][0] == scores[2]
    only = Weights(horizon=0, mutual_information=0, slope=0, flexibility=5)
    np.testing.assert_allclose(
        score_table(results, only)["estimate"], results["flexibility"].median("seed").values.ravel()
    )

    won = score_table(results, Weights()).groupby("noise")["share_won"].sum()
    np.testing.assert_allclose(won, 1)
    right = ideal_observer(results["coherence"].values[1:], frames=8).mean()
    halved = results.assign(
        mutual_information=0 * results["ftle"] + (1 - entropy([right, 1 - right], base=2)) / 2
    )
    np.testing.assert_allclose(
        shares_of_bounds(halved).sel(measure="mutual_information"), 0.5, 0.05
    )

    results = results.sel(pulse=0.5, noise=[0.1])
    results["horizon"][:], results["ftle"][:] = [[4], [9], [1]], [[-0.5], [-0.1], [0.2]]
    np.testing.assert_equal(windows(results, [1, 5, 10])["estimate"].values, [0.2, -0.1, np.nan])
