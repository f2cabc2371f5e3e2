"""Kernels, reaction times and kept trials, on built integrators."""

import numpy as np
import pytest

import leeway
from leeway.decision.measures import regression
from tests.decision.built import Integrator, decide


def test_a_perfect_integrator_has_a_flat_kernel():
    results = decide(Integrator(), trials=16_000, readout_noise=0.5)
    np.testing.assert_allclose(results["kernel"] / results["kernel"].mean(), 1, atol=0.15)
    assert results["evidence_age"] == pytest.approx(10, abs=0.2)


def test_a_leaky_integrator_has_a_kernel_of_its_time_constant():
    results = decide(Integrator(np.exp(-1 / 4)), trials=16_000, readout_noise=0.1)
    late = results["kernel"][-8:]
    assert 1 / np.polyfit(late["frame"], np.log(late), 1)[0] == pytest.approx(4, rel=0.1)
    assert results["evidence_age"] == pytest.approx(3.88, abs=0.3)  # 4, cut off at 20


def test_a_long_trials_frames_share_weights():
    frames = np.random.default_rng(0).choice([-1.0, 1.0], (300, 4000))
    (weights,) = regression.kernel(frames, frames[-3:].sum(0, keepdims=True) > 0)
    assert regression.kernel_times(300, 0.5)[weights.argmax()] == 149.25
    assert len(weights) == 100


def test_with_a_bound_choices_and_times_are_those_of_drift_and_diffusion():
    coherences = np.array([0, 0.05, 0.1, 0.2])
    times = {"trial_time": 400, "frame_size": 1, "readout_noise": 1e-6}
    results = decide(Integrator(), coherences=coherences.tolist(), trials=8000, bound=5.9, **times)
    counts, pull = results["reaction_count"], 6 * coherences
    assert counts.sum() == 8000
    np.testing.assert_allclose(
        counts[:, 0] / counts.sum("outcome"), 1 / (1 + np.exp(-2 * pull)), atol=0.03
    )
    wanted = np.append(36, 6 / coherences[1:] * np.tanh(pull[1:]))
    np.testing.assert_allclose(results["reaction_time"].sel(outcome="right"), wanted, rtol=0.07)
    np.testing.assert_allclose(results["reaction_time"].sel(outcome="wrong"), wanted, rtol=0.15)


def test_kept_trials_are_the_ones_that_were_counted():
    results = decide(Integrator(), trials=2100, keep_trials=2100, readout_noise=1e-4)
    course = results["trial_inputs"].cumsum("step").values
    np.testing.assert_allclose(results["trial_readout"], course, atol=1e-3)
    right = results["trial_choice"] == results["trial_side"]
    assert right.sum() == results["right_count"].sum()
    beyond = abs(results["trial_readout"].values) >= results["bound"].item()
    times = np.where(beyond.any(1), beyond.argmax(1) + 1, np.nan)
    np.testing.assert_array_equal(results["trial_reaction_time"], times)
    assert np.isnan(times[results["trial_coherence"] == 0]).mean() == pytest.approx(0.5, abs=0.1)
    easiest = (abs(results["trial_coherence"]) == 1).values
    assert results["reaction_time"].sel(coherence=1, outcome="right") == times[easiest].mean()


def test_simulate_returns_trajectories_with_or_without_evidence():
    entry = {"kind": "module", "call": lambda seed: Integrator()}
    settings = {"seeds": 1, "gains": [1], "noises": [0], "trials": 3, "steps": 7}
    driven = leeway.simulate(entry, every=3, coherence=-1, **settings).squeeze()
    np.testing.assert_allclose(driven["trajectory"], [[0, -0.6, -1.2]] * 3, atol=1e-6)
    np.testing.assert_allclose(driven["state"], -1.4, atol=1e-6)
    assert driven["time"].values.tolist() == [0, 3, 6]
    assert not leeway.simulate(entry, every=1, **settings)["trajectory"].any()
    with pytest.raises(leeway.LeewayError, match="Raise every"):
        leeway.simulate({"kind": "random"}, steps=10_000, every=1)
