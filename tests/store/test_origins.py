"""Jobs that land on unlike nodes: datasets say so, and twins still measure their one difference."""

import json
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import xarray as xr

from leeway.compute.devices import Backend
from leeway.config.base import Hardware
from leeway.jobs.job import with_needs
from leeway.store import origins
from leeway.store.saves import Saves
from leeway.training.runs.trainer import Trainer
from tests.store.test_saves import NETWORK, Fatal
from tests.workflow.studies import TINY, planned

TARGET = {"name": "a", "kind": "logistic", "rows": 640, "held_out_rows": 9, "hidden": [6, 6]}
TRAINING = {"dropout": [0], "max_rounds": 8, "metrics": ["raw"], "late_nudges": []}
TRAINING |= {"strengths": []}
MAIN, TWINS = "train_block", "train_twins"


def dataset_job(experiment, **settings):
    jobs = planned({"device": "cpu", "seeds": 2, experiment: settings}).jobs
    return next(job for job in jobs if job.stage == "combine")


def training(twins, **settings):
    return dataset_job("training", targets=[TARGET], twins=twins, **TRAINING | settings)


def run(last, **special):
    """Jobs whose function is named among the keywords are computed by the value."""
    results = {}
    for job in with_needs([last]):
        results[job] = special.get(job.function.split(":")[1], here)(job, results.get)
    return results[last]


def here(job, result_of, saves=None):
    return job.compute(result_of, saves or Saves())


def in_torch(job, result_of, saves=None):
    hardware = Hardware(device="cpu", engine="torch")
    return here(replace(job, arguments=job.arguments | {"hardware": hardware}), result_of, saves)


@contextmanager
def on_device(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backend, "device_name", name)
        yield


def on_other_device(job, result_of, saves=None):
    with on_device("other"):
        return here(job, result_of, saves)


def moving(folder, *nodes):
    """Killed on each node in turn, and finished on the last."""

    def compute(job, result_of):
        for node in nodes[:-1]:
            with pytest.raises(KeyboardInterrupt):
                node(job, result_of, Fatal(folder / job.state.name, 0))
        return nodes[-1](job, result_of, Saves(folder / job.state.name))

    return compute


def records(results, stage):
    return [each for each in json.loads(results.attrs["origins"]) if each["stage"] == stage]


def assert_only_the_nudge_shows(results):
    """A twin with other masks and no dropout differs in nothing, as `none` does."""
    for name in "twin_distance", "twin_gap":
        assert (results[name].drop_sel(twin="nudge") == 0).all()
    nudged = results["twin_distance"].sel(twin="nudge")
    assert ((nudged > 0) & (nudged < 1e-4)).all()


@pytest.fixture
def rounds_trained(monkeypatch):
    counts, advance = [], Trainer.advance
    monkeypatch.setattr(
        Trainer, "advance", lambda self, runs: counts.append(len(runs)) or advance(self, runs)
    )
    return counts


@pytest.mark.parametrize("control", ["none", "masks"])
def test_twins_from_another_engine_are_compared_with_main_runs_from_theirs(control):
    job = training([control, "nudge"])
    mixed, alike = run(job, **{TWINS: in_torch}), run(job)
    all_torch = run(job, **{MAIN: in_torch, TWINS: in_torch})
    assert not alike["weights"].equals(all_torch["weights"])

    assert_only_the_nudge_shows(mixed)
    xr.testing.assert_equal(mixed["twin_distance"], all_torch["twin_distance"])
    xr.testing.assert_equal(mixed["weights"], alike["weights"])
    assert mixed.attrs["engine"] == "numba; torch"
    mix, _, retrained = origins.notes(mixed)
    assert "numba for training of seeds 0 to 1; torch for twins of seeds 0 to 1." in mix
    assert "trained again" in retrained
    assert origins.notes(alike) == origins.notes(all_torch) == []


def test_rounding_that_no_origin_records_is_noticed():
    def disguised(job, result_of):
        return in_torch(job, result_of).assign_attrs(engine="numba")

    results = run(training(["masks", "nudge"]), **{MAIN: disguised})
    assert_only_the_nudge_shows(results)
    assert records(results, origins.RETRAINED)[0]["seed"] == [0, 1]


@pytest.mark.parametrize(
    ("moved", "nodes"),
    [
        (TWINS, [here, in_torch]),
        (TWINS, [in_torch, here]),
        (TWINS, [here, in_torch, here, in_torch]),
        (MAIN, [in_torch, here]),
        (MAIN, [here, in_torch]),
    ],
)
def test_twins_are_sound_when_a_job_resumes_elsewhere(moved, nodes, tmp_path):
    job = training(["masks", "nudge"], patience=2, min_change=0)
    results = run(job, **{moved: moving(tmp_path, *nodes)})
    assert_only_the_nudge_shows(results)
    assert results.attrs["engine"] == "numba; torch"


def test_twins_do_not_resume_beside_main_runs_that_were_made_again(tmp_path):
    job = training(["masks", "nudge"])
    with pytest.raises(KeyboardInterrupt):
        run(job, **{TWINS: lambda job, got: here(job, got, Fatal(tmp_path / job.state.name, 0))})
    assert_only_the_nudge_shows(run(job, **{MAIN: in_torch, TWINS: moving(tmp_path, in_torch)}))


@pytest.mark.parametrize(("node", "runs"), [(here, 1), (on_other_device, 2)])
def test_main_runs_are_trained_again_only_where_they_must_be(node, runs, rounds_trained):
    def counted(job, result_of):
        rounds_trained.clear()
        return node(job, result_of)

    run(training(["nudge"], max_rounds=30), **{TWINS: counted})
    probe = 4
    assert sum(rounds_trained) == 2 * (probe + runs * 30)


@pytest.mark.parametrize("node", [here, in_torch])
def test_the_control_shows_training_that_is_not_repeatable(node, monkeypatch):
    rng, advance = np.random.default_rng(0), Trainer.advance

    def unsteady(self, runs):
        if runs.rounds[0] == 6:
            runs.weights[:, 0] += runs.state.new_tensor(rng.normal(0, 1e-3, len(runs)))
        return advance(self, runs)

    monkeypatch.setattr(Trainer, "advance", unsteady)
    results = run(training(["none"]), **{TWINS: node})
    assert (results["twin_distance"].sel(progress=1) > 0).all()
    assert "The `none` twin" in origins.notes(results)[-1]


def test_the_record_ignores_how_the_work_was_cut():
    whole, cut = (run(training(["nudge"], seeds_per_job=size)) for size in (2, 1))
    assert whole.attrs["origins"] == cut.attrs["origins"]
    assert [each["seed"] for each in json.loads(cut.attrs["origins"])] == [[0, 1], [0, 1]]


def test_each_cell_and_teaching_have_their_origins():
    def at_high_gain_elsewhere(job, result_of):
        node = on_other_device if job.arguments["grid"].gains == [3] else here
        return node(job, result_of)

    settings = TINY["decision"] | {"networks": [NETWORK], "spectrum_time": 1, "gains_per_job": 1}
    job = dataset_job("decision", **settings)
    taught, mixed = run(job, teach=in_torch), run(job, simulate_tile=at_high_gain_elsewhere)
    assert "torch for teaching of seeds 0 to 1" in origins.notes(taught)[0]
    (other,) = (each for each in records(mixed, "trials") if each["device"] == "other")
    assert (other["seed"], other["gain"], other["noise"]) == ([0, 1], [3], [0])
    assert "other for trials of seeds 0 to 1" in origins.notes(mixed)[0]


def test_evolutions_tests_and_restored_parts_have_their_origins(tmp_path):
    job = dataset_job("evolution", **TINY["evolution"] | {"ticks": 300, "test_ticks": 9})
    with on_device("last"):
        results = run(job, evolve_block=moving(tmp_path, on_other_device, here))
    assert [each["device"] for each in records(results, "evolution")] == ["last", "other"]
    assert [each["device"] for each in records(results, "tests")] == ["last"]
    assert results.attrs["device"] == "last; other"


@pytest.mark.parametrize("seed", range(5))
def test_records_cover_exactly_the_points_of_each_origin(seed):
    rng, points = np.random.default_rng(seed), list(product(range(3), [0.5, 1, 2], [0, 0.1]))
    wanted = {point: str(rng.choice(["A", "B"])) for point in points}
    shards = [
        xr.Dataset(coords={"seed": [s], "gain": [g], "noise": [n]}, attrs={"device": device})
        for (s, g, n), device in wanted.items()
    ]
    found = [
        (point, each["device"])
        for each in records(origins.recorded(xr.Dataset(), {"trials": shards}), "trials")
        for point in product(each["seed"], each["gain"], each["noise"])
    ]
    assert sorted(found) == sorted(wanted.items())


def test_notes_name_a_fallback_and_only_the_libraries_that_differ():
    def shard(seeds, **attrs):
        return xr.Dataset(coords={"seed": seeds}, attrs=attrs)

    shards = [
        shard([0, 1, 2, 7], libraries="numpy 2, torch 1"),
        shard([3], libraries="numpy 2, torch 2", fallback="A kernel failed; torch did not."),
    ]
    mix, _, fallback = origins.notes(origins.recorded(xr.Dataset(), {"training": shards}))
    assert mix.endswith("torch 1 for training of seeds 0 to 2, 7; torch 2 for training of seed 3.")
    assert fallback.endswith("A kernel failed; torch did not.")
    assert "devices: A; B." in origins.notes(xr.Dataset(attrs={"device": "A; B"}))[0]
