"""What reruns. Each test starts from a moved copy of a finished study that has no .snakemake.

`tests/jobs` has the finer cases, which need no results.
"""

import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from leeway.jobs.leeway_code import modules, reachable
from tests.workflow.studies import METRIC, TABLE, planned

SUMMING_UP = {"draw study": 1, "report": 1}


def downstream(experiment):
    drawings = 2 if experiment == "training" else 1  # the target's, and the causes of divergence
    return {f"combine {experiment}": 1, f"draw {experiment}": drawings} | SUMMING_UP


RETRAINED = {"train training": 4, "compare training": 4} | downstream("training")


@pytest.fixture
def pending(study, monkeypatch):
    """Counts the jobs that a launch would run, from the study's copy of the code."""
    ours, copy = modules.path_of("leeway").parents[1], Path(study.environment["PYTHONPATH"])
    monkeypatch.setattr(modules, "read", lambda path: (copy / path.relative_to(ours)).read_bytes())
    monkeypatch.chdir(study.folder)

    def pending():
        reachable.forget()
        jobs = planned(study.config).pending()
        return Counter(f"{job.stage} {job.experiment}".strip() for job in jobs)

    yield pending
    reachable.forget()


def test_nothing_reruns_in_a_moved_folder_with_a_fresh_checkout(study):
    assert "The study is up to date" in study.run()


def test_touching_files_or_editing_comments_reruns_nothing(study, pending, edit):
    edit("leeway/compute/streams.py", "\n# A comment.\n")
    (study.folder / "metric.py").write_text(f"# Mine.\n{METRIC}")
    for path in [study.folder / "mine.csv", *study.results.glob("shards/*/*/*.nc")]:
        os.utime(path)
    assert pending() == {}


def test_another_profile_or_other_resources_rerun_nothing(study):
    assert study.would_run("--profile", "profiles/slurm", "--set-resources", "train:mem_mb=9") == {}


def test_another_device_or_another_separator_reruns_nothing(study, pending):
    study.config["device"] = "auto"
    (study.folder / "mine.csv").write_text(TABLE.replace(",", "\t"))
    assert pending() == {}


def test_appended_seeds_run_the_last_partial_block_and_new_ones(study, pending):
    study.config["training"]["seeds"] = 5
    assert pending() == RETRAINED  # seeds 2-3 and 4, with their twins; 0-1 are kept
    study.config["training"]["seeds"] = 4
    assert pending()["train training"] == 2


@pytest.mark.parametrize(("axis", "jobs"), [("gains", 2), ("noises", 1)])
def test_an_appended_gain_or_noise_runs_new_tiles_only(study, pending, axis, jobs):
    study.config["decision"][axis].append(0.7)
    assert pending() == {"simulate decision": jobs} | downstream("decision")


def test_an_appended_target_runs_alone(study, pending):
    study.config["training"]["targets"].append(
        {"name": "more", "kind": "piecewise", "seeds": 1, "twins": []}
    )
    new = {"prepare training": 1, "train training": 1, "compare training": 2}
    assert pending() == new | downstream("training") | {"draw training": 1}


@pytest.mark.parametrize(
    ("experiment", "key", "value", "jobs"),
    [
        ("training", "patience", 7, RETRAINED),
        ("training", "nudge_size", 1e-4, {"train training": 2, "compare training": 2}),
        ("training", "metrics", ["raw", "cka"], {"compare training": 3}),
        ("decision", "pulse_size", 1, {"simulate decision": 1}),
        ("decision", "lapse", True, {}),
        ("evolution", "test_ticks", 50, {"evolve evolution": 1}),
    ],
)
def test_a_changed_setting_reruns_the_stages_that_read_it(
    study, pending, experiment, key, value, jobs
):
    study.config[experiment][key] = value
    assert pending() == jobs | downstream(experiment)


def test_a_changed_data_file_reruns_its_target(study, pending):
    (study.folder / "mine.csv").write_text(TABLE + "40,1\n")
    assert pending() == RETRAINED | {"prepare training": 1}


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("leeway/training/engines/round_cpu.py", RETRAINED),
        ("leeway/decision/measures/passes.py", {"simulate decision": 1} | downstream("decision")),
        ("leeway/training/metrics/raw.py", {"compare training": 3} | downstream("training")),
        ("leeway/decision/report/figures/maps.py", {"draw decision": 1} | SUMMING_UP),
    ],
)
def test_a_changed_source_file_reruns_the_stages_that_read_it(pending, edit, module, jobs):
    edit(module, "\nregister()\n")
    assert pending() == jobs


def test_a_changed_template_remakes_only_the_report(study, edit):
    edit("leeway/report/templates/page.css")
    assert study.would_run() == {"report": 1}


def test_editing_ones_own_metric_reruns_no_training(study, pending):
    (study.folder / "metric.py").write_text(METRIC.replace("abs", "2 * abs"))
    assert pending() == {"compare training": 3} | downstream("training")


def test_changed_score_weights_run_no_simulation(study, pending):
    study.config["decision"]["weights"] = {"horizon": 3}
    assert pending() == {"draw decision": 1} | SUMMING_UP


def test_a_setting_changed_and_changed_back_gives_each_its_own_results(study, finished):
    target = "results/decision/random.nc"
    study.config["decision"]["gains"] = [0.5, 2]
    study.run(target)
    assert study.dataset("decision/random")["gain"].values.tolist() == [0.5, 2]

    shutil.rmtree(study.folder / ".snakemake")
    study.config["decision"]["gains"] = [0.5, 3]
    assert study.ran(target) == {"combine decision": 1}
    xr.testing.assert_identical(
        study.dataset("decision/random"), finished.dataset("decision/random")
    )


def test_raising_ticks_continues_the_run(study, finished):
    study.config["evolution"]["ticks"] = 300
    study.run("results/evolution/seasons.nc")
    logs = study.results.glob("logs/evolution/seasons/*.log")
    assert any("Resuming from step 200" in log.read_text() for log in logs)
    longer, shorter = (each.dataset("evolution/seasons")["energy"] for each in (study, finished))
    np.testing.assert_array_equal(longer[:, :-1], shorter)


def test_a_deleted_figure_is_drawn_again(study, pending):
    (study.results / "figures" / "decision-random-maps.pdf").unlink()
    assert pending()["draw decision"] == 1
