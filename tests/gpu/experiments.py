"""Every experiment and kind on a GPU, against the same on the CPU.

`.ci/gpu` runs this file on a real GPU, and `test_stand_in.py` on the stand-in.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute.dispatch import Kernel
from leeway.config.kinds import Kind, names_in
from leeway.evolution.measures import probe
from leeway.jobs.job import Job
from leeway.store.saves import Saves
from tests.training import own_models

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAINING = {"seeds": 2, "dropout": [0.1], "max_rounds": 3, "masks": 0, "metrics": ["raw"]}
TWINS = {"twins": ["init", "nudge", "none"], "late_nudges": [0.5]}
DECISION = {"seeds": 2, "gains": [0.5, 0.9], "noises": [0.2, 0], "trials": 126, "max_lag": 1}
DECISION |= {f"{name}_time": 1 for name in ("settle", "trial", "chaos", "spectrum")}
DECISION |= {"nudge_sizes": [0.1], "durations": [1]}
EVOLUTION = {"seeds": 2, "ticks": 3, "record_ticks": 2, "size": 16, "sample": 4}
EVOLUTION |= {"test_ticks": 1, "replay_ticks": 1, "fork_pairs": 0, "watch_ticks": 2}
FEW_ROWS = {"rows": 70, "held_out_rows": 9}

# A case for each kind. They share shapes where they can, since each shape is compiled anew.
TARGETS = {
    "piecewise": {"hidden": [5]},
    "logistic": {"hidden": [5], **FEW_ROWS},
    "automaton": FEW_ROWS,
    "function": {"call": f"{EXAMPLES}/spiral.py:make", "hidden": [5]},
    "table": {"path": EXAMPLES / "sunspots.csv", "outputs": ["SUNACTIVITY"], "lags": 1}
    | {"hidden": [5]},
}
NETWORKS = {
    "random": {"units": 9},
    "trained": {"units": 9, "updates": 2, "max_lessons": 1, "task": "context", "keep_trials": 3},
    "file": {"path": EXAMPLES / "ring.csv", "readout_units": ["M1", "M2"]},
    "module": {"call": f"{EXAMPLES}/gru.py:make"},
    "evolved": {},  # `network` adds the path of a world
}


def kinds_in(folder):
    for name in names_in(import_module(folder)):
        for value in vars(module := import_module(f"{folder}.{name}")).values():
            own = isinstance(value, type) and value.__module__ == module.__name__
            if own and issubclass(value, Kind) and "kind" in value.model_fields:
                yield from get_args(value.model_fields["kind"].annotation)


def train(kind="logistic", **changes):
    return leeway.train({"kind": kind, **TARGETS[kind]}, **TRAINING | TWINS | changes)


def train_copies(**changes):
    return train(twins=[], strengths=[0.2], rounds=3, schedule="cosine", **changes)


def teach(**changes):
    return leeway.decide({"kind": "trained", **NETWORKS["trained"]}, **DECISION | changes)


def evolve(**changes):
    return leeway.evolve({"worse_plant": -0.5, "switch_ticks": 2}, **EVOLUTION | changes)


@cache
def in_torch(call):
    return call(engine="torch")


@pytest.fixture(autouse=True)
def _brief_probe(monkeypatch):
    monkeypatch.setattr(probe, "_TICKS", 1)


@pytest.fixture
def network(tmp_path):
    def entry(kind):
        if kind != "evolved":
            return {"kind": kind, **NETWORKS[kind]}
        evolve(device="cpu").to_netcdf(tmp_path / "world.nc")
        return {"kind": kind, "path": tmp_path / "world.nc"}

    return entry


@pytest.fixture
def shards(monkeypatch):
    """The attributes of what each job that may use a GPU returns."""
    compute, found = Job.compute, []

    def noting(job, *args):
        result = compute(job, *args)
        if job.may_use_gpu:
            found.append(dict(result.attrs))
        return result

    monkeypatch.setattr(Job, "compute", noting)
    return found


def require_engine(shards, engine):
    assert shards
    for attrs in shards:
        assert "fallback" not in attrs, attrs["fallback"]
        assert (attrs["device"], attrs["engine"]) == (torch.cuda.get_device_name(), engine)


def train_own_model(**changes):
    own = {"rounds": 2, "optimizer": own_models.SGD, "strengths": [0.3], "twins": ["none"]}
    return leeway.train(own_models.CNN | {"call": own_models.Noisy}, **TRAINING | own | changes)


def test_an_own_model_and_its_checkpoints(shards, tmp_path):
    ours, theirs = train_own_model(dropout=[0]), train_own_model(dropout=[0], device="cpu")
    torch.save(leeway.load_network(theirs, 0).state_dict(), tmp_path / "a.pt")
    target = own_models.CNN | {"kind": "checkpoints", "paths": tmp_path / "a.pt"}
    target["call"] = own_models.split_noisy
    loaded = leeway.train(target, compare=False)
    require_engine(shards, "torch")
    xr.testing.assert_allclose(ours["test_loss"], theirs["test_loss"], rtol=1e-3)
    assert (ours["twin_distance"] == 0).all()
    np.testing.assert_allclose(loaded["test_loss"].item(), ours["test_loss"][0, 0, -1], rtol=1e-3)


@pytest.mark.parametrize("kind", sorted({*kinds_in("leeway.training.targets")} - {"checkpoints"}))
def test_each_target(kind, shards):
    ours, theirs = train(kind), train(kind, device="cpu")
    require_engine(shards, "triton")
    names = ["rounds", "loss", "test_loss", "distance", "twin_distance"]
    xr.testing.assert_allclose(ours[names], theirs[names], rtol=1e-2, atol=1e-4)


def test_the_double_pass_in_training(shards):
    ours, theirs = train_copies(), train_copies(device="cpu")
    require_engine(shards, "triton")
    assert ours["leeway"].notnull().all()
    xr.testing.assert_equal(ours["reason_response"], theirs["reason_response"])


@pytest.mark.parametrize("kind", list(kinds_in("leeway.decision.networks")))
def test_each_network(kind, network, shards):
    entry = network(kind)
    ours, theirs = (leeway.decide(entry, device=each, **DECISION) for each in ("cuda", "cpu"))
    require_engine(shards, "torch" if kind == "module" else "triton")
    xr.testing.assert_allclose(ours[["ftle", "spectrum"]], theirs[["ftle", "spectrum"]], atol=1e-3)
    np.testing.assert_allclose(ours["control"], theirs["control"], atol=0.04)


def test_a_plain_lstm_on_a_task_of_ones_own():
    def task(evidence, cue):
        return torch.stack([evidence + torch.rand(evidence.shape), cue.expand_as(evidence)], -1)

    def make(seed):
        return torch.nn.LSTM(2, 3), torch.nn.Linear(3, 2)

    entry = {"kind": "module", "call": make, "task": task}
    ours, theirs = (leeway.decide(entry, device=each, **DECISION) for each in ("cuda", "cpu"))
    xr.testing.assert_allclose(ours[["ftle", "bound"]], theirs[["ftle", "bound"]], atol=1e-3)


def test_a_free_run_of_one_trial(shards):
    settings = {"seeds": 1, "gains": [1], "noises": [0.1], "steps": 3, "trials": 1}
    random = {"kind": "random", "units": 256}
    ours, theirs = (leeway.simulate(random, device=each, **settings) for each in ("cuda", "cpu"))
    require_engine(shards, "triton")
    xr.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_evolution(shards):
    longer = {"ticks": 30, "birth_energy": 200, "test_ticks": 2, "fork_pairs": 1, "fork_ticks": 1}
    ours, theirs = evolve(**longer), evolve(device="cpu", **longer)
    require_engine(shards, "triton")
    assert ours["births"][:, -1].all()
    xr.testing.assert_equal(ours["eaten"][:, :3], theirs["eaten"][:, :3])
    books = ours["energy"][:, 0] + ours["eaten"] - ours["poisoned"] - ours["spent"]
    assert (ours["energy"] == books).all()
    assert (ours["inherited_learning"].fillna(0) == 0).all()
    xr.testing.assert_equal(ours, evolve(seeds_per_job=1, **longer))


@pytest.mark.parametrize("kind", ["trained", "evolved", "module"])
def test_cutting_the_grid_and_the_seeds_changes_no_bit(kind, network):
    entry, cuts = network(kind), {"seeds_per_job": 1, "gains_per_job": 1}
    xr.testing.assert_equal(
        leeway.decide(entry, **DECISION), leeway.decide(entry, **DECISION | cuts)
    )


class Stopped(Exception):
    pass


class Stopping(Saves):
    """Saves at every chance, and stops the job after its first save."""

    def save(self, *args):
        super().save(*args)
        raise Stopped


@pytest.mark.parametrize("call", [train, train_copies, train_own_model, teach, evolve])
def test_resuming_changes_no_bit(call, monkeypatch, tmp_path):
    whole, compute = call(), Job.compute

    def twice(job, result_of, saves):
        if job.resumes:
            with pytest.raises(Stopped):
                compute(job, result_of, Stopping(tmp_path / job.state.name, 0))
        return compute(job, result_of, Saves(tmp_path / job.state.name))

    monkeypatch.setattr(Job, "compute", twice)
    xr.testing.assert_equal(call(), whole)


def nudging(pick, by=1e-3):
    """A fault that moves one number, in the tensor that `pick` takes from a call."""

    def plant(form, *args):
        result = form(*args)
        if (tensor := pick(result, *args)) is not None:
            tensor.view(-1)[-1] += by
        return result

    return plant


def refusing(form, *args):
    raise RuntimeError("Triton Error [CUDA]: invalid argument; planted\nand a second line")


def measured_loss(losses, problem, runs, order):
    return None if problem.learns else losses


@pytest.mark.parametrize(
    ("call", "kernel", "fault", "words"),
    [
        (train, "training", nudging(lambda _, problem, runs, order: runs.state, 0.1), "learning"),
        (train, "training", nudging(measured_loss, 0.01), "only measuring"),
        (train, "training", refusing, "could not run: RuntimeError, Triton Error"),
        (train, "shuffles", nudging(lambda _, out, *rest: out, 1), "at 1 of 140 places"),
        (teach, "random draws", nudging(lambda _, out, *rest: out, 2**-23), "differs"),
        (teach, "rate networks", nudging(lambda _, *args: args[2]), "in the state"),
        (teach, "rate networks", refusing, "could not run"),
        (evolve, "evolution", nudging(lambda _, state, *rest: state.crowd, 1), "`crowd`"),
        (evolve, "evolution", refusing, "could not run"),
    ],
)
def test_a_faulty_kernel_leaves_torchs_results(
    call, kernel, fault, words, shards, monkeypatch, caplog
):
    plant(monkeypatch, kernel, fault)
    results = call()
    for attrs in shards:
        assert attrs["engine"] == "torch"
        assert attrs["fallback"].startswith(f"The Triton kernel for {kernel} (")
        assert words in attrs["fallback"]
        assert not {";", "\n"} & set(attrs["fallback"])
        assert attrs["fallback"] in caplog.text
    assert len(shards) >= 2
    monkeypatch.setattr(Kernel, "on", SOUND)
    xr.testing.assert_equal(results, in_torch(call))


@pytest.mark.parametrize(
    ("kind", "kernel", "fault"),
    [
        ("random", "rate networks", nudging(lambda _, *args: args[5])),  # only in the tangent
        ("random", "the readout", nudging(lambda sums, *args: sums)),
        ("random", "tangents' lengths", nudging(lambda lengths, *args: lengths, torch.nan)),
        ("evolved", "evolved networks", nudging(lambda _, *args: args[5])),
    ],
)
def test_each_variant_that_a_simulation_uses_is_vetted(kind, kernel, fault, network, monkeypatch):
    entry = network(kind)
    plant(monkeypatch, kernel, fault)
    results = leeway.simulate(entry, seeds=1, gains=[1], noises=[0], steps=1)
    assert results.attrs["engine"] == "torch"
    assert f"kernel for {kernel} (" in results.attrs["fallback"]


SOUND = Kernel.on


def plant(monkeypatch, name, fault):
    def on(kernel, engine):
        form = SOUND(kernel, engine)
        if (kernel.name, engine) == (name, "triton"):
            return lambda *args: fault(form, *args)
        return form

    monkeypatch.setattr(Kernel, "on", on)
