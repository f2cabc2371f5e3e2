import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU, shuffles
from leeway.training.models.modules import as_module
from leeway.training.runs import history
from leeway.training.runs.stopping import StoppingRule
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Regimen
from tests.kernels import cases

SMALL = {"kind": "logistic", "rows": 200, "held_out_rows": 50, "hidden": [7, 6]}
QUICK = {"patience": 4, "min_change": 0.01, "max_rounds": 40, "metrics": ["raw"], "masks": 0}


@pytest.mark.parametrize("classifies", [False, True])
def test_the_definition_trains_as_torch_modules_and_adam_do(classifies):
    problem = cases.problem((3, 7, 5, 2), 150, dropout=[0], classifies=classifies)
    runs = problem.first_runs([0])
    module = as_module(problem.network, runs.weights[0].numpy())
    adam = torch.optim.Adam(module.parameters(), 0.003, (0.8, 0.99))
    loss = torch.nn.functional.cross_entropy if classifies else torch.nn.functional.mse_loss
    for _ in range(3):
        losses = []
        for rows in shuffles(runs.order_keys, runs.rounds, 150)[0].split(64):
            adam.zero_grad()
            losses.append(loss(module(problem.inputs[rows]), problem.targets[rows]))
            losses[-1].backward()
            adam.step()
        torch.testing.assert_close(
            Trainer(problem, Backend(CPU, "torch")).advance(runs)[0], torch.stack(losses).mean()
        )
    torch.testing.assert_close(
        runs.weights[0], torch.nn.utils.parameters_to_vector(module.parameters())
    )


def test_progress_is_measured_from_the_last_round_that_counted():
    rule = StoppingRule(Regimen(patience=3, min_change=1, max_rounds=8), 4)
    curves = [
        [9, 9, 9, 9, 0, 0, 0, 0],
        [9, 8.6, 8.2, 7.8, 7.8, 7.8, 7.8, 0],  # small steps add up
        [90, 80, 70, 60, 50, 40, 30, 20],
        [9, np.nan, 1, 1, 1, 1, 1, 1],
    ]
    for losses in np.transpose(curves):
        rule.observe(np.arange(4), losses)
    assert rule.rounds.tolist() == [4, 7, 8, 2]
    assert rule.converged.tolist() == [True, True, False, False]


@pytest.mark.parametrize("budget", [history.HISTORY_BYTES, 0])
def test_checkpoints_equal_what_stopping_there_gives(monkeypatch, budget):
    monkeypatch.setattr(history, "HISTORY_BYTES", budget)
    whole = leeway.train(SMALL, seeds=3, **QUICK)
    assert len(np.unique(whole["rounds"])) > 1
    own = whole.sel(seed=2, dropout=0.1)
    moments = [
        (own["checkpoint_round"][at], own["weights"][at], own["test_loss"][at]) for at in (3, 7, 10)
    ]
    for rounds, weights, loss in [
        *moments,
        (4, own["early_weights"][2], own["early_test_loss"][2]),
    ]:
        stopped = leeway.train(
            SMALL, seeds=[2], dropout=[0.1], **QUICK | {"max_rounds": int(rounds)}
        )
        np.testing.assert_array_equal(stopped["weights"][0, 0, -1], weights)
        assert stopped["test_loss"][0, 0, -1] == loss
    assert abs(own["checkpoint_round"] - own["progress"] * own["rounds"]).max() <= 0.5 + 1e-9


def test_history_stays_within_its_budget_however_long_the_run(monkeypatch):
    runs = cases.problem((1, 5, 1), 10).first_runs([0])
    monkeypatch.setattr(history, "HISTORY_BYTES", 20 * runs.state.nbytes)
    past = history.History(runs)
    for now in range(1, 5000):
        past.note(now, np.arange(2), runs.state)
        assert len(past._kept) <= 20
    assert past.latest(np.array([4999, 300])).rounds.tolist() == [4864, 256]


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_a_seed_is_identical_whatever_its_block(engine):
    settings = QUICK | {"engine": engine, "twins": ["nudge"], "max_rounds": 8, "masks": 5}
    together = leeway.train(SMALL, seeds=11, **settings)
    apart = leeway.train(SMALL, seeds=11, seeds_per_job=4, **settings)
    xr.testing.assert_equal(together, apart)
    alone = leeway.train(SMALL, seeds=[9], **settings)
    for name in "weights", "loss", "twin_distance":
        np.testing.assert_array_equal(alone[name], together[name].sel(seed=[9]))


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_a_run_that_turns_nan_leaves_the_others_untouched(engine):
    trainer = Trainer(cases.problem((2, 5, 1), 100, dropout=[0]), Backend(CPU, engine))
    clean, spoiled = trainer.problem.first_runs([0, 1, 2]), trainer.problem.first_runs([0, 1, 2])
    spoiled.weights[1] = 1e30
    for _ in range(3):
        trainer.advance(clean)
        assert trainer.advance(spoiled).isfinite().tolist() == [True, False, True]
    assert torch.equal(clean.state[::2], spoiled.state[::2])


def test_runs_that_blow_up_are_flagged_and_kept():
    results = leeway.train(SMALL, seeds=3, learning_rate=1e20, twins=["none"], max_rounds=5)
    assert results["blew_up"].all()
    assert not (results["converged"] | results["stuck"]).any()
    assert results["distance"][..., 0].notnull().all()
    assert results["distance"].sel(metric="function", progress=1).isnull().all()


def test_a_run_that_explodes_without_overflowing_has_not_converged():
    results = leeway.train(SMALL, seeds=2, learning_rate=1e3, patience=2, compare=False)
    assert np.isfinite(results["loss"]).all()
    assert results["blew_up"].all()
    assert not results["converged"].any()


def test_each_twin_differs_in_its_one_thing():
    twins = {"twins": ["init", "order", "masks", "nudge", "none"], "late_nudges": [0.5]}
    results = leeway.train(SMALL, seeds=3, max_rounds=20, masks=0, **twins)
    assert (results["twin_distance"].sel(twin="none").fillna(0) == 0).all()
    assert results["twin_distance"].sel(twin="none", progress=1).notnull().all()
    raw = results["twin_distance"].sel(metric="raw")
    assert (raw.sel(twin=["order", "masks"], progress=0) == 0).all()
    assert (raw.sel(twin=["init", "order"], progress=1) > 1e-3).all()
    assert (raw.sel(twin="masks", dropout=0) == 0).all()
    assert (raw.sel(twin="masks", dropout=0.1, progress=1) > 1e-3).all()
    one_nudge = 1e-6 * (7 + 7 * 6 + 6) ** 0.5
    np.testing.assert_allclose(raw.sel(twin="nudge", progress=0), one_nudge, rtol=0.3)
    np.testing.assert_allclose(raw.sel(twin="nudge_50", progress=0.5), one_nudge, rtol=0.3)
    assert (raw.sel(twin="nudge_50", progress=0.4) == 0).all()


def test_a_mesh_keeps_two_neighbours_a_unit():
    results = leeway.train(
        SMALL | {"hidden": [6, 6], "mesh": True, "activation": "tanh"},
        seeds=1,
        twins=["nudge"],
        **QUICK,
    )
    links = leeway.load_network(results, seed=0)[2].weight != 0
    assert torch.equal(links, torch.eye(6, dtype=bool) | torch.eye(6, dtype=bool).roll(1, 1))


def test_a_stored_checkpoint_loads_as_a_module():
    results = leeway.train({"kind": "piecewise"}, seeds=[5], **QUICK)
    module = leeway.load_network(results, seed=5, dropout=0.1)
    outputs = module(torch.tensor(results["x"].values, dtype=torch.float32)[:, None])
    np.testing.assert_allclose(outputs.detach(), results["fit"][1, 0], atol=1e-5)
    early = leeway.load_network(results, seed=5, round=2)
    np.testing.assert_array_equal(
        early[0].weight.detach().ravel(), results["early_weights"][0, 0, 1, :5]
    )
    with pytest.raises(leeway.LeewayError, match="Nothing is stored for seed 6"):
        leeway.load_network(results, seed=6)
