"""What reruns. Each test starts from a moved copy of a finished study that has no .snakemake."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from leeway.jobs.job import SHARD_STAGES
from tests.workflow.studies import METRIC, TABLE, TINY, jobs_in, planned


def downstream(experiment):
    drawings = 2 if experiment == "training" else 1  # the target's, and the causes of divergence
    return {f"combine {experiment}": 1, f"draw {experiment}": drawings, "report": 1}


RETRAINED = {"train training": 4, "compare training": 4} | downstream("training")


def test_nothing_reruns_in_a_moved_folder_with_a_fresh_checkout(study):
    assert "Nothing to be done" in study.run()


def test_touching_files_or_editing_comments_reruns_nothing(study, edit):
    edit("leeway/compute/streams.py", "\n# A comment.\n")
    model = Path(study.environment["PYTHONPATH"], "leeway/training/models/perceptron.py")
    model.write_text(model.read_text().replace('"""The shape of a network.', '"""Reworded.'))
    (study.folder / "metric.py").write_text(f"# Mine.\n{METRIC}")
    for path in [
        *Path(study.environment["PYTHONPATH"]).rglob("*"),
        study.folder / "mine.csv",
        *study.results.glob("shards/*/*/*.nc"),
    ]:
        os.utime(path)
    assert study.would_run() == {}


def test_another_profile_or_other_resources_rerun_nothing(study):
    assert study.would_run("--profile", "profiles/slurm", "--set-resources", "train:mem_mb=9") == {}


def test_appended_seeds_run_the_last_partial_block_and_new_ones(study):
    study.config["training"]["seeds"] = 5
    assert study.would_run() == RETRAINED  # seeds 2-3 and 4, with their twins; 0-1 are kept
    study.config["training"]["seeds"] = 4
    assert study.would_run()["train training"] == 2


@pytest.mark.parametrize(("axis", "jobs"), [("gains", 2), ("noises", 1)])
def test_an_appended_gain_or_noise_runs_new_tiles_only(study, axis, jobs):
    study.config["decision"][axis].append(0.7)
    assert study.would_run() == {"simulate decision": jobs} | downstream("decision")


def test_an_appended_target_runs_alone(study):
    study.config["training"]["targets"].append(
        {"name": "more", "kind": "piecewise", "seeds": 1, "twins": []}
    )
    new = {"prepare training": 1, "train training": 1, "compare training": 2}
    assert study.would_run() == new | downstream("training") | {"draw training": 1}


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
def test_a_changed_setting_reruns_the_stages_that_read_it(study, experiment, key, value, jobs):
    study.config[experiment][key] = value
    assert study.would_run() == jobs | downstream(experiment)


def test_a_changed_data_file_reruns_its_target(study):
    (study.folder / "mine.csv").write_text(TABLE + "40,1\n")
    assert study.would_run() == RETRAINED | {"prepare training": 1}


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("leeway/training/engines/round_cpu.py", RETRAINED),
        ("leeway/decision/measures/readout.py", {"simulate decision": 2} | downstream("decision")),
        ("leeway/training/metrics/raw.py", {"compare training": 3} | downstream("training")),
        ("leeway/decision/report/figures/maps.py", {"draw decision": 1, "report": 1}),
        ("leeway/report/page.html", {"report": 1}),
    ],
)
def test_a_changed_source_file_reruns_the_stages_that_read_it(study, edit, module, jobs):
    edit(module)
    assert study.would_run() == jobs


@pytest.mark.parametrize("edited", ["metric.py", "helper.py", "factor.txt"])
def test_editing_ones_own_metric_or_what_it_reads_reruns_no_training(study, edited, monkeypatch):
    files = {
        "metric.py": f"import helper\n{METRIC}",
        "helper.py": "FILE = 'factor.txt'\n",
        "factor.txt": "1\n",
    }
    for name, text in files.items():
        (study.folder / name).write_text(text)
    monkeypatch.chdir(study.folder)
    before = {job.digest for job in planned(TINY).jobs}
    (study.folder / edited).write_text(files[edited] + "22\n")
    stages = [job.stage for job in planned(TINY).jobs if job.digest not in before]
    assert [stage for stage in stages if stage in SHARD_STAGES] == ["compare"] * 3


def test_changed_score_weights_run_no_simulation(study):
    study.config["decision"]["weights"] = {"horizon": 3}
    assert study.would_run() == {"draw decision": 1, "report": 1}


def test_a_setting_changed_and_changed_back_gives_each_its_own_results(study, finished):
    target = "results/decision/random.nc"
    study.config["decision"]["gains"] = [0.5, 2]
    study.run(target)
    assert study.dataset("decision/random")["gain"].values.tolist() == [0.5, 2]

    shutil.rmtree(study.folder / ".snakemake")
    study.config["decision"]["gains"] = [0.5, 3]
    assert jobs_in(study.run(target)) == {"combine decision": 1}
    xr.testing.assert_identical(
        study.dataset("decision/random"), finished.dataset("decision/random")
    )

    assert "Deleted 2 files" in study.run("prune")
    study.config["decision"]["lapse"] = True
    assert study.would_run() == downstream("decision")


def test_raising_ticks_continues_the_run(study, finished):
    study.config["evolution"]["ticks"] = 300
    assert "Resuming from step 200" in study.run("results/evolution/seasons.nc")
    longer, shorter = (each.dataset("evolution/seasons")["energy"] for each in (study, finished))
    np.testing.assert_array_equal(longer[:, :-1], shorter)


def test_a_deleted_figure_is_drawn_again(study):
    (study.results / "figures" / "decision-random-maps.pdf").unlink()
    assert study.would_run()["draw decision"] == 1


def test_a_forced_run_does_not_resume(study):
    screen = study.run("evolution", "--forcerun", "evolve")
    assert jobs_in(screen)["combine evolution"] == 1
    assert len(re.findall("(?m)^Finished jobid.*Rule: evolve", screen)) == 2
    assert "Resuming" not in screen


def test_tables_and_figures_that_are_no_longer_planned_do_not_linger(study):
    study.config["training"]["twins"] = []
    study.run("training")
    assert not list(study.results.glob("*/training-mine-twin*"))
    study.config["decision"]["networks"] = []
    study.run("prune")
    assert not [*study.results.glob("*/training-causes*"), *study.results.glob("*/decision-*")]
    assert (study.results / "decision" / "random.nc").exists()
