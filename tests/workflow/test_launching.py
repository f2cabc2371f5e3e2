import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
import yaml

import leeway
from leeway.validation import SUBJECTS, read_study
from leeway.workflow.arguments import snakemake_arguments
from leeway.workflow.config_files import merged_config
from leeway.workflow.environment import conda_environment
from leeway.workflow.forecast import Forecast
from leeway.workflow.plan import Plan
from leeway.workflow.site import Site
from tests.workflow.studies import NOTHING, ROOT, TINY, Study, planned

IMPORTER = """
module leeway:
    snakefile: {snakefile!r}
    config: config

use rule * from leeway as leeway_*

rule copy:
    input: "results/decision/random.nc"
    output: "copy.nc"
    shell: "cp {{input}} {{output}}"
"""


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"training": {"patiense": 3}}, "training.patiense: unknown key; did you mean patience?"),
        ({"decision": {"trials": -5}}, "decision.trials: should be greater than or equal to 126"),
        (
            {"training": {"targets": [TINY["training"]["targets"][0] | {"inputs": ["z"]}]}},
            "mine.csv, row 1: there is no column z",
        ),
        (
            {"decision": {"networks": [{"name": "a", "kind": "module", "call": "metric.py:gap"}]}},
            "call gap takes (a, b). It should take (seed)",
        ),
    ],
)
def test_bad_input_stops_the_run_before_any_job(tmp_path, config, message):
    study = Study(tmp_path, config)
    screen = study.run(succeeds=False)
    assert message in screen
    assert "Traceback" not in screen
    assert not study.results.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [("seeds: [1", "is not valid YAML"), ("a: 1\nb: 1\na: 2", "line 3: `a` is set twice")],
)
def test_a_malformed_config_is_named_by_line(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(leeway.LeewayError, match=message):
        snakemake_arguments(["--configfile", str(tmp_path / "bad.yaml")])


def test_a_target_may_follow_a_config_file_and_config_files_add_up():
    one, two = str(ROOT / "config.yaml"), str(ROOT / "examples" / "demo.yaml")
    _, words = snakemake_arguments(["--configfile", one, "training", "-c1", f"--configfile={two}"])
    assert words[:-2] == ["training", "-c1", "--configfile", one, two]


@pytest.mark.parametrize(
    ("words", "own"),
    [
        (["--configfile", str(ROOT / "config.yaml"), "prune", "--yes"], {"prune", "--yes"}),
        (["status", "demo"], {"status", "demo"}),
        (["-n", "demo"], {"demo"}),
        (["--profile", "check"], set()),
    ],
)
def test_a_command_may_stand_anywhere_but_as_the_value_of_an_option(words, own):
    assert snakemake_arguments(words)[0] == own


def test_the_full_study_plans_without_torch_and_says_how_long_it_will_take(tmp_path):
    script = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); from"
        " leeway.workflow.launcher import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "-n", "--config", "device=cpu"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.endswith("False\n")
    assert re.search(r"should take roughly \d+ (h|min) on \d+ CPU core", done.stdout)
    assert not (tmp_path / "results").exists()


def test_the_forecast_does_not_count_on_cores_that_no_job_can_use():
    def seconds(cores, **cut):
        decision = {"networks": [{"name": "a", "kind": "random"}], **cut}
        plan = planned(NOTHING | {"device": "cpu", "decision": decision})
        return Forecast(Site.of("cpu", {}, None, cores)).seconds_left(plan.jobs)

    whole = {"seeds_per_job": 32, "gains_per_job": 12}
    assert seconds(64, **whole) == pytest.approx(seconds(1, **whole), rel=0.2)
    assert seconds(32) == pytest.approx(seconds(1, **whole) / 32, rel=0.05)


def test_without_a_gpu_the_full_study_keeps_64_cores_busy():
    plan = planned(merged_config([], ["results=nowhere"]))
    alone, shared = (Forecast(Site.of("cpu", {}, None, n)).seconds_left(plan.jobs) for n in (1, 64))
    assert shared == pytest.approx(alone / 64, rel=0.01)
    assert max(job.core_seconds for job in plan.jobs) < alone / 64 / 4


def test_work_that_was_begun_under_one_cut_keeps_it_on_other_hardware(tmp_path):
    networks = [{"name": name, "kind": "random"} for name in ("begun", "new")]
    study = read_study(NOTHING | {"results": str(tmp_path), "decision": {"networks": networks}})
    for first in True, False:
        shard = tmp_path / Plan.of(study, for_gpu=first).datasets[0].needed[0].path
        shard.parent.mkdir(parents=True, exist_ok=True)
        shard.touch()
        assert Plan.of(study, for_gpu=not first).cuts == [first, not first]
        shard.unlink()


def test_cutting_changes_no_result():
    settings = dict(TINY["decision"], seeds=2, noises=[0, 0.2], settle_time=5, chaos_time=5)
    network = settings.pop("networks")[0]
    small, large = (
        leeway.decide(
            network,
            **settings | dict.fromkeys(["seeds_per_job", "gains_per_job", "noises_per_job"], n),
        )
        for n in (1, 2)
    )
    xr.testing.assert_equal(small, large)


def test_a_job_that_will_not_fit_is_refused_with_the_setting_to_lower(tmp_path):
    target = {"name": "wide", "kind": "piecewise", "hidden": [2048] * 3, "seeds": 10_000}
    study = Study(tmp_path, {"training": {"targets": [target], "seeds_per_job": 5000}})
    last = study.run(succeeds=False).splitlines()[-1]
    assert last.startswith("A job will not fit in memory: train training/wide, seeds 0 to 4999")
    assert last.endswith("Lower `seeds_per_job` or `hidden`.")
    assert not (study.results / "shards").exists()


def test_the_screen_shows_the_forecast_progress_and_the_report_alone(finished):
    count, forecast, *progress, last = (
        (finished.folder / "first-screen.txt").read_text().splitlines()
    )
    assert re.match(r"\d+ jobs to run: ", count)
    assert forecast.startswith("This should take roughly")
    assert all(re.match(r"\d+ of \d+ jobs done", line) for line in progress)
    assert last == "Done. The report is results/report.html"
    assert "Finished jobid" in (finished.results / "logs" / "snakemake.log").read_text()


def test_a_dry_run_names_the_setting_or_file_behind_each_rerun(study, edit):
    study.config["training"]["patience"] = 7
    study.config["decision"]["lapse"] = True
    edit("leeway/evolution/report/watch.html", "<!-- more -->")
    rows = dict(line.split(maxsplit=1) for line in study.run("-n").splitlines())
    assert rows["training/mine"] == "4 train, 4 compare, 1 combine, 1 draw: patience is 7 (was 40)"
    assert rows["decision/random"] == "1 combine, 1 draw: lapse is true (was false)"
    assert re.fullmatch(r"1 draw: \S*watch.html changed", rows["evolution/seasons"])


def test_snakemakes_own_answers_and_errors_reach_the_screen(study):
    assert "digraph" in study.run("--rulegraph")
    assert "No rule to produce nonsense" in study.run("nonsense", succeeds=False)


def test_prune_lists_first_and_deletes_only_when_told(study):
    study.config["decision"]["networks"] = []
    before = set(study.results.rglob("*.*"))
    patterns = "shards/decision/*/*", "tables/decision-*", "figures/decision-*", "**/report*"
    patterns += "shards/study/*", "tables/study-*", "figures/study-*"  # it showed that network
    unused = {path for pattern in patterns for path in study.results.glob(pattern)}
    unused -= set(study.results.glob("logs/*"))
    listing = study.run("prune")
    assert "decision-random-maps.pdf" in listing
    assert f"--yes deletes those {len(unused)} files" in listing
    assert set(study.results.rglob("*.*")) == before

    study.run("prune", "--yes")
    assert before - set(study.results.rglob("*.*")) == unused


def test_figures_are_redrawn_from_the_datasets_alone(study, finished):
    shutil.rmtree(study.results / "shards")
    figure = "results/figures/decision-random-maps.png"
    (study.folder / figure).unlink()
    assert {name.split()[0] for name in study.would_run()} == {"draw", "report"}
    assert study.ran(figure) == {"draw decision": 1}
    assert (study.folder / figure).read_bytes() == (finished.folder / figure).read_bytes()


def test_a_forced_run_does_not_resume(study):
    screen = study.run("results/evolution/seasons.nc", "--forcerun", "evolve")
    assert screen.startswith("4 jobs to run: 2 evolve, 1 compare, 1 combine.")
    assert "Resuming" not in screen


def test_snakemakes_report_holds_ours(study):
    study.run("--report", "snakemake.html")
    assert (study.folder / "snakemake.html").stat().st_size > (
        study.results / "report.html"
    ).stat().st_size


def test_another_workflow_can_use_this_one_as_a_module(study, finished):
    (study.folder / "Snakefile").write_text(IMPORTER.format(snakefile=str(ROOT / "Snakefile")))
    for path in [study.results / "decision/random.nc", *study.results.glob("shards/decision/*/*")]:
        path.unlink()
    study.command = (sys.executable, "-m", "snakemake")
    study.run("copy", "--cores", "2")
    copied = xr.load_dataset(study.folder / "copy.nc")
    xr.testing.assert_identical(copied, finished.dataset("decision/random"))


def test_the_conda_environment_holds_its_pins_and_finds_leeway(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = conda_environment()
    pins = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]
    assert pins == (ROOT / "envs/requirements.txt").read_text().splitlines()[1:]

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    inside = {"PATH": f"{tmp_path}/bare/bin:/bin"}
    subprocess.run([path.with_suffix(".post-deploy.sh")], env=inside, check=True)
    subprocess.run(["bare/bin/python", "-c", "import leeway"], env=inside, check=True)


def test_a_dry_run_for_the_cluster_counts_on_its_gpus(tmp_path):
    study = Study(tmp_path, {"training": TINY["training"]})
    assert "of job time" in study.run("-n", "--profile", str(ROOT / "profiles" / "slurm"))


def test_the_workflow_passes_snakemakes_lint():
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "--lint"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_results_are_labelled_and_say_how_they_were_made(finished):
    for path in finished.results.glob("*/*.nc"):
        results = xr.load_dataset(path)
        assert all(
            {"long_name", "units"} <= variable.attrs.keys()
            for variable in results.variables.values()
        )
        assert (results.attrs["format_version"], results.attrs["engine"]) == (2, "numba")
        assert results.attrs["leeway_version"] == leeway.__version__
        assert json.loads(results.attrs["settings"])["name"] == path.stem
    assert all(len(pd.read_csv(path)) for path in finished.results.glob("tables/*.csv"))
    assert not list(finished.results.rglob(".*"))


def test_python_gives_what_the_workflow_does(finished):
    settings = dict(TINY["decision"], seeds=3, device="cpu")
    xr.testing.assert_equal(
        leeway.decide(settings.pop("networks")[0], **settings), finished.dataset("decision/random")
    )


def test_the_first_releases_config_and_profile_still_plan_what_they_say(tmp_path):
    """`leeway init` wrote these, with every default spelled out."""
    old = Path(__file__).with_name("release-0.1")
    study = read_study(merged_config([old / "config.yaml"], None))
    for experiment, key in SUBJECTS.items():
        shared = yaml.safe_load((old / "config.yaml").read_text())[experiment]
        entries = getattr(getattr(study, experiment), key)
        for written, entry in zip(shared.pop(key), entries, strict=True):
            inherited = {name: shared[name] for name in shared.keys() - entry.not_inherited}
            asked = inherited | written
            assert entry.model_dump(mode="json", include=set(asked)) == asked
    assert len(Plan.of(study).datasets) == 15
    study = Study(tmp_path, {"training": TINY["training"]})
    assert "up to 32 jobs at once" in study.run("-n", "--profile", str(old / "slurm.yaml"))
