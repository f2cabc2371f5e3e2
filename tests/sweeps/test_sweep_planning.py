"""What sweeps and contrasts refuse, and which jobs they plan. Nothing here is run."""

import subprocess
import sys
from collections import Counter

import pytest
import yaml
from snakemake.utils import update_config

from leeway import LeewayError
from leeway.jobs.job import with_needs
from leeway.planning import plan_study
from leeway.sweeps.labels import file_stem
from leeway.validation import read_study

RANDOM, OTHER = {"name": "a", "kind": "random"}, {"name": "b", "kind": "random"}
EVOLVED = {"name": "e", "kind": "evolved"}


def networks(*entries, worlds=()):
    return {"seeds": 2, "decision": {"networks": entries}, "evolution": {"worlds": worlds}}


def targets(**entry):
    return {"seeds": 2, "training": {"targets": [{"name": "a", "kind": "piecewise"} | entry]}}


def jobs_of(config, cut=lambda plan: plan(True)):
    return with_needs([plan_study(read_study(config), cut).report])


def paths_of(config):
    return {job.path for job in jobs_of(config) if job.stage not in ("draw", "report")}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (networks(RANDOM | {"sweep": {"units": [1, 8]}}), "[0].sweep.units: should be greater"),
        (networks(RANDOM | {"sweep": {"units": [8, 1]}}), "[0].sweep.units: should be greater"),
        (networks(RANDOM | {"sweep": {"units": 8}}), "sweep.units: should be a list, such as [8]"),
        (networks(RANDOM | {"sweep": {"units": []}}), "sweep.units: List should have at least 1"),
        (networks(RANDOM | {"sweep": ["units"]}), "sweep: should hold `key: value` settings"),
        (networks(RANDOM | {"sweep": {"dt": [0.5, 0.50]}}), "sweep: lists dt 0.5 more than once"),
        (networks(RANDOM | {"sweep": {"dt": [0.1, 0.3]}}), "(a, with dt 0.3): settle_time (50)"),
        (networks(RANDOM | {"sweep": {"unit": [8]}}), "no setting unit; did you mean units?"),
        (networks(RANDOM | {"sweep": {"gains": [[1]]}}), "gains is a dimension of the results"),
        (networks(RANDOM | {"sweep": {"kind": ["file"]}}), "kind cannot be swept"),
        (networks(RANDOM | {"sweep": {"device": ["cpu"]}}), "device is set for the whole study"),
        (networks(RANDOM | {"sweep": {"windows": [[1]]}}), "windows changes no stored result"),
        (
            networks(RANDOM | {"sweep": {"units": [8], "dt": [0.1], "nudge": [1]}}),
            "takes one or two keys, not 3",
        ),
        (targets(sweep={"hidden": [[8], 16]}), "sweep.hidden: is a list at each point"),
        (targets(sweep={"seeds": [1, 2]}), "seeds is a dimension of the results already"),
        ({"decision": {"sweep": {"units": [8]}}}, "it belongs in one entry"),
        (networks(RANDOM | {"against": "c"}, OTHER), "no entry of this list; choose from b"),
        (networks(RANDOM | {"against": "a"}), "against names this entry itself"),
        (networks(RANDOM | {"against": "b"}, OTHER | {"seeds": [5]}), "shares no seed with b"),
        (networks(RANDOM | {"against": "b"}, OTHER | {"noises": [3]}), "shares no noise with b"),
        (
            networks(
                RANDOM | {"against": "b", "sweep": {"units": [8]}},
                OTHER | {"sweep": {"units": [9]}},
            ),
            "shares no value of units with b",
        ),
        (networks(RANDOM | {"against": "e"}, EVOLVED), "e, which is skipped for want of a world"),
        (
            networks(
                EVOLVED | {"sweep": {"nudge": [1]}}, worlds=[{"name": "w", "sweep": {"nudge": [1]}}]
            ),
            "it follows w's sweep of nudge",
        ),
        (
            networks(
                EVOLVED | {"sweep": {"world": ["v", "w"]}},
                worlds=[{"name": "v"}, {"name": "w", "seeds": [1]}],
            ),
            "worlds with unlike seeds",
        ),
    ],
)
def test_a_mistake_is_named_before_any_job(config, message):
    with pytest.raises(LeewayError) as refusal:
        read_study(config)
    assert message in str(refusal.value)


def test_a_swept_value_overrides_and_a_required_key_can_be_swept(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        path.write_text("0,1\n1,0\n")
    entry = {"name": "a", "kind": "file", "dt": 0.2, "sweep": {"path": paths, "dt": [0.1, 0.25]}}
    points = read_study(networks(entry)).decision.networks
    assert [(each.path, each.dt, each.seeds) for each in points] == [
        (path, dt, [0, 1]) for path in paths for dt in (0.1, 0.25)
    ]


def test_adding_a_value_runs_only_that_value():
    before, after, plain = (
        paths_of(targets(**entry))
        for entry in (
            {"sweep": {"hidden": [[4], [8]]}},
            {"sweep": {"hidden": [[6], [4], [8]]}},
            {"hidden": [6]},
        )
    )
    assert [path.name.split("-")[0] for path in before - after] == ["combine"]
    assert {path for path in after - before if path.suffix == ".nc"} == {
        path for path in plain if path.suffix == ".nc" and not path.name.startswith("prepare")
    }


def test_asking_for_a_contrast_reruns_nothing():
    assert paths_of(networks(RANDOM | {"against": "b"}, OTHER)) == paths_of(networks(RANDOM, OTHER))


def test_work_that_points_share_is_planned_once_and_each_point_is_cut_on_its_own():
    cuts = []
    swept = networks(RANDOM | {"sweep": {"control_threshold": [0.3, 0.5, 0.7]}})
    jobs = jobs_of(swept, lambda plan: cuts.append(plan) or plan(True))
    plain = Counter(job.stage for job in jobs_of(networks(RANDOM)))
    assert Counter(job.stage for job in jobs) - plain == {"combine": 3}
    assert len(cuts) == 3
    stamped = [job.name for job in jobs if job.is_stamped]
    assert len(set(stamped)) == len(stamped)


def test_runs_of_several_lengths_keep_their_own_saved_states():
    jobs = jobs_of(networks(EVOLVED, worlds=[{"name": "w", "sweep": {"ticks": [100, 200]}}]))
    runs = [job for job in jobs if job.subject == "evolution/w" and "records" in job.arguments]
    assert len(runs) == len({job.state for job in runs}) == 2


def test_an_evolved_network_is_tested_at_each_point_of_its_world():
    world = {"name": "w", "sweep": {"growth": [0.01, 0.02]}}
    jobs = jobs_of(networks(EVOLVED | {"sweep": {"trials": [126, 252]}}, worlds=[world]))
    found = {
        job.products[0].name: {
            run.arguments["habitat"].growth for run in with_needs([job]) if run.stage == "evolve"
        }
        for job in jobs
        if job.subject == "decision/e" and job.part and job.products
    }
    assert found == {
        f"trials={trials},growth={growth}.nc": {growth}
        for trials in (126, 252)
        for growth in (0.01, 0.02)
    }
    assert len({job.path for job in jobs}) == len(jobs)


@pytest.mark.parametrize("overlay", ["config.yaml", "examples/demo.yaml"])
def test_founders_and_automata_are_compared_unasked(overlay, pytestconfig, monkeypatch):
    monkeypatch.chdir(pytestconfig.rootpath)
    config, changes = (
        yaml.safe_load((pytestconfig.rootpath / name).read_text())
        for name in ("config.yaml", overlay)
    )
    update_config(config, changes)
    jobs = {job.name: job for job in jobs_of(config)}
    assert jobs["draw_contrast_decision_descendants"].needs["other"].subject == "decision/founders"
    assert "draw_automata_training" in jobs


def test_founders_with_nothing_in_common_are_no_error():
    founders = EVOLVED | {"name": "f", "group": "founders", "gains": [9]}
    study = read_study(networks(EVOLVED, founders, worlds=[{"name": "w"}]))
    assert [each.against for each in study.decision.networks] == [None, None]


def test_a_points_file_name_is_its_own_and_stays_in_its_folder():
    assert file_stem({"hidden": [16, 16], "mesh": True}) == "hidden=16-16,mesh=true"
    stems = [file_stem({"path": text}) for text in ("../a", ".._a", "A", "a", "{a} $b")]
    assert len({stem.lower() for stem in stems}) == 5
    assert not set("".join(stems)) & set("/{} $")


def test_planning_a_sweep_and_a_contrast_imports_nothing_heavy():
    config = networks(RANDOM | {"sweep": {"units": [8, 9]}, "against": "b"}, OTHER)
    program = f"""
import sys
from leeway.planning import plan_study
from leeway.validation import read_study
plan_study(read_study({config!r}), lambda plan: plan(True)).report.digest
print(sorted({{"matplotlib", "pandas", "torch", "xarray"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
