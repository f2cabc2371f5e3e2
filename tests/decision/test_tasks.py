"""The built-in tasks, and the user's own."""

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.decision.report.flags import cell_flags
from leeway.validation import read_study
from tests.decision.built import BRIEF, Integrator, decide
from tests.jobs.small_study import NOTHING, paths_of


def padded(evidence, before, after):
    return torch.nn.functional.pad(evidence, (0, 0, before, after))[..., None]


def jittered(evidence):
    waits = torch.randint(4, evidence.shape[1:]).tolist()
    return torch.cat([padded(evidence[:, [k]], wait, 3 - wait) for k, wait in enumerate(waits)], 1)


def cued(inputs):
    return (inputs[:, :2] * inputs[:, 2:]).sum(1, keepdim=True)


@pytest.mark.parametrize(
    ("hears", "wanted"),
    [
        (cued, 1),
        (lambda inputs: inputs[:, :1], 0),
        (lambda inputs: inputs[:, :1] + inputs[:, 1:2], 0),
        (lambda inputs: inputs[:, :1] + inputs[:, 1:2] + cued(inputs), 0.5),
        (lambda inputs: 0 * inputs[:, :1], np.nan),
    ],
)
def test_selectivity_is_how_far_the_cue_is_heeded(hears, wanted):
    results = decide(Integrator(hears=hears), task="context", trials=4032)
    np.testing.assert_allclose(results["selectivity"], wanted, atol=0.15)


def test_a_trial_keeps_the_cue_with_which_its_state_settled():
    class Remembers(Integrator):
        def step(self, state, inputs, gain):
            return 0.9 * state + inputs[:, 2:3] - inputs[:, 3:]

    module = Remembers()
    module.start = None
    results = decide(module, task="context", settle_time=100, keep_trials=504)
    np.testing.assert_allclose(results["trial_readout"][:, 0], 10 * results["trial_cue"], atol=0.1)


def test_a_delay_is_waited_out_in_every_experiment():
    settings = {"task": "delay", "delay_time": 30, "durations": [3, 5]}
    keeps, forgets = (decide(Integrator(keep), **settings) for keep in (1, 0.7))
    assert keeps["time"][-1] == 50
    assert keeps["accuracy"].sel(coherence=1) == 1
    assert (keeps["reason_response"].sel(difference="nudge") == 1).all()
    assert forgets["accuracy"].sel(coherence=1) < 0.7
    assert (forgets["reason_response"].sel(difference="nudge") < 0.4).all()
    assert np.isfinite(decide(Integrator(0.9), **settings | {"delay_time": 100})["decision_time"])


def test_a_users_task_gives_what_the_built_in_one_does():
    def context(evidence, distractor, cue):
        first = (cue > 0).expand_as(evidence)
        streams = evidence.where(first, distractor), distractor.where(first, evidence)
        return torch.stack([*streams, first, ~first], -1).numpy()

    entry = {"kind": "trained", "units": 6, "updates": 2, "max_lessons": 1, "trial_time": 2}
    entry["settle_time"] = 0  # which a task of one's own spends without a cue
    ours, theirs = (leeway.decide(entry, task=task, **BRIEF) for task in ("context", context))
    xr.testing.assert_equal(ours, theirs)


def test_times_count_from_the_evidence_however_long_the_wait_before_it():
    def late(evidence):
        return torch.cat([torch.zeros(5, evidence.shape[1]), evidence])[..., None]

    settings = {"max_lag": 30, "durations": [3, 5]}
    names = ["horizon", "control", "decision_time", "reaction_time", "kernel"]
    waiting, plain = (decide(Integrator(0.8), task=task, **settings) for task in (late, "evidence"))
    xr.testing.assert_equal(waiting[names], plain[names])


def test_a_tasks_own_draws_are_shared_by_twins():
    def noisy(evidence):
        return (evidence + torch.randn(evidence.shape))[..., None]

    results = decide(Integrator(hears=lambda inputs: inputs), task=noisy, pulse_size=1e-6)
    assert results["influence"].max() == 0
    assert 0.7 < results["accuracy"].sel(coherence=1) < 0.95


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (lambda evidence: evidence, r"turned \(20, 6\) evidence into \(20, 6\)"),
        (lambda evidence: evidence.T[..., None], r"into \(6, 20, 1\)"),
        (lambda evidence: (evidence[..., None], 1), "into tuple"),
        (lambda trials: trials, "should take `evidence`"),
        (lambda evidence: evidence[..., None] / 0, "not finite"),
        (lambda evidence: np.random.default_rng().random((20, 6, 1)), "Draw its random numbers"),
        (lambda evidence: (evidence * (torch.arange(20) > 4)[:, None])[..., None], "add steps"),
        (lambda evidence: padded(evidence, 0, int(torch.randint(9, ()))), "and then into"),
        (jittered, "at any step from 0 to 3"),
        (lambda evidence: (evidence + torch.zeros(20, 1))[..., None], r"given \(41, 2\) evidence"),
        ("contxt", "should be one of context, delay, evidence, senses"),
    ],
)
def test_a_task_of_the_wrong_shape_is_refused(task, message):
    with pytest.raises(leeway.LeewayError, match=message):
        decide(Integrator(), task=task)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "trained", "taught_task": "context"}, r"\(trial, 4\) inputs and evidence gives"),
        ({"kind": "evolved", "task": "context"}, r"controller takes \(trial, 2\)"),
        ({"kind": "random", "keep_trials": 5000}, "keep_trials is above trials"),
    ],
)
def test_built_in_parts_that_do_not_fit_are_refused(entry, message):
    with pytest.raises(leeway.LeewayError, match=message):
        read_study({"decision": {"networks": [{"name": "a", **entry}]}})


def test_a_taught_task_may_vary_its_onset_but_not_its_channels():
    entry = {"kind": "trained", "units": 4, "updates": 1, "max_lessons": 1, "trial_time": 2}
    assert leeway.decide(entry | {"taught_task": jittered}, **BRIEF)["present"].all()
    with pytest.raises(leeway.LeewayError, match=r"\(trial, 1\) inputs and context gives"):
        leeway.decide(entry | {"taught_task": jittered}, task="context", **BRIEF)


def test_a_task_of_random_spikes_is_timed_from_its_evidence():
    def spikes(evidence):
        return torch.poisson(padded(evidence, 4, 2).exp())

    assert decide(Integrator(), task=spikes)["time"].values.tolist() == list(range(1, 23))


def test_a_module_that_does_not_fit_its_task_is_refused_while_planning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import torch\ndef make(seed): return torch.nn.GRU(4, 3)\n"
        "def task(evidence): return evidence[..., None].repeat(1, 1, 3)\n"
    )
    entry = {"name": "a", "kind": "module", "call": "mine.py:make", "task": "mine.py:task"}
    with pytest.raises(leeway.LeewayError, match=r"\(trial, 4\) inputs, but .* \(trial, 3\)"):
        paths_of(NOTHING | {"seeds": 1, "decision": {"networks": [entry]}})


def test_a_network_learns_the_context_task_and_an_untaught_one_guesses():
    settings = BRIEF | {"task": "context", "noises": [0.2], "trials": 1008, "trial_time": 10}
    settings |= {"settle_time": 10, "dt": 0.25}
    taught = leeway.decide({"kind": "trained", "units": 48}, **settings).squeeze()
    assert taught["taught_accuracy"] >= 0.9
    assert taught["accuracy"].sel(coherence=1) >= 0.9
    assert taught["selectivity"] > 0.8
    untaught = {"kind": "random", "units": 48, "readout": "random"}
    guesses = leeway.decide(untaught, **settings | {"seeds": 8, "trials": 252})["accuracy"]
    assert guesses.sel(coherence=1).mean() == pytest.approx(0.5, abs=0.1)


def test_lessons_go_on_until_the_exam_is_passed_and_a_failure_is_flagged():
    entry = {"kind": "trained", "units": 6, "updates": 2, "max_lessons": 3, "trial_time": 2}
    passed, failed = (
        leeway.decide(entry | {"target_accuracy": target, "frame_size": 0.01}, **BRIEF)
        for target in (0, 0.99)
    )
    assert (passed.sizes["update"], failed.sizes["update"]) == (2, 6)
    assert ["exam" in " ".join(map(str, cell_flags(each))) for each in (passed, failed)] == [
        False,
        True,
    ]
