import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import leeway
from leeway.validation import read_study
from leeway.workflow.driver import forecast
from leeway.workflow.launcher import snakemake_arguments
from leeway.workflow.plan import Plan
from tests.workflow.studies import NOTHING, ROOT, TINY, Study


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
            "metric.py:gap failed",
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
        snakemake_arguments(["--configfile", str(tmp_path / "bad.yaml")], [])


def test_a_target_may_follow_a_config_file_and_config_files_add_up():
    one, two = str(ROOT / "config.yaml"), str(ROOT / "examples" / "demo.yaml")
    words = snakemake_arguments(["--configfile", one, "training", "-c1", f"--configfile={two}"], [])
    assert words[:-2] == ["training", "-c1", "--configfile", one, two]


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
    assert re.search(r"should take roughly \d+ (h|min) on \d+ CPU core", done.stderr)
    assert not (tmp_path / "results").exists()


def test_the_forecast_does_not_count_on_cores_that_no_job_can_use():
    def minutes(cores, seeds_per_job):
        networks = [{"name": "a", "kind": "random"}]
        decision = {"networks": networks, "seeds_per_job": seeds_per_job}
        plan = Plan.of(read_study(NOTHING | {"device": "cpu", "decision": decision}))
        text = forecast(plan, cores, on_slurm=False)
        number, unit = re.search(r"roughly (\d+) (h|min)", text).groups()
        return int(number) * (60 if unit == "h" else 1), "seeds_per_job" in text

    alone, hinted = minutes(1, 32)
    assert not hinted
    assert minutes(64, 32) == (pytest.approx(alone, rel=0.2), True)
    assert not minutes(1000, 1)[1]
    assert minutes(32, 1) == (pytest.approx(alone / 32, rel=0.2), False)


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


def test_the_report_opens_from_disk_with_answers_figures_and_working_links(finished, open_page):
    page = open_page(finished.results / "report.html")
    assert "Does chaos flip decisions?" in page.locator("h3").all_inner_texts()
    assert "reached max_rounds without converging" in page.inner_text("body")
    assert page.locator(".interval").count() > 10
    assert "<" not in page.inner_text("body")
    widths = page.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
    assert len(widths) == len(list(finished.results.glob("figures/*.png"))) > 20
    assert min(widths) > 500
    links = page.eval_on_selector_all(
        "a:not([href^='#'])", "all => all.map(each => each.getAttribute('href'))"
    )
    assert "watch/seasons.html" in links
    assert all(Path(finished.results, link).exists() for link in links)
