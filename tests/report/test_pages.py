"""The report and its watch pages in a real browser, for studies that lack something."""

import json
import re

import pytest

from leeway.jobs.job import with_needs
from leeway.planning import plan_study
from leeway.report.section import Section
from leeway.report.settings import Figures
from leeway.store.saves import Saves
from leeway.validation import read_study
from tests.decision.built import BRIEF
from tests.workflow.studies import NOTHING, TINY

WORLDS = TINY["evolution"] | {
    "seeds": 2,
    "ticks": 100,
    "worlds": [
        {"name": "barren", "upkeep": 100, "growth": 0},
        {"name": "seasons", "seeds": 1},
        {"name": "nights"},
        {"name": "switching"},
    ],
}
TARGET = {"name": "piecewise", "kind": "piecewise", "max_rounds": 4, "masks": 2, "dropout": [0.1]}
TARGET |= {"twins": ["nudge"], "late_nudges": [], "strengths": [0.1]}
NETWORK = BRIEF | {"name": "random", "kind": "random", "units": 4, "trials": 126, "trial_time": 2}


@pytest.fixture
def publish(tmp_path, open_page):
    """Runs a study's jobs in this process, and opens its report."""

    def publish(**config):
        study = read_study(NOTHING | {"device": "cpu"} | config)
        report, done = plan_study(study, lambda plan: plan(True)).report, {}
        for job in with_needs([report]):
            done[job] = job.compute(done.__getitem__, Saves())
            if isinstance(section := done[job], Section):
                written = section.write(tmp_path, job.subject, Figures(**job.settings))
                done[job] = json.loads(json.dumps(written))
        (tmp_path / "report.html").write_text(done[report].as_html(tmp_path), encoding="utf-8")
        return open_page(tmp_path / "report.html")

    return publish


def check_it_reads_well(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert not re.findall(r".*\b(?:nan|NaN|None)\b.*", page.inner_text("body"))


def check_the_report(page, folder):
    page.wait_for_selector(".files a[href]", state="attached")
    check_it_reads_well(page)
    for answer in page.locator(".answer > div > p").all_inner_texts():
        assert re.fullmatch(r"\w.{20,}\.", answer), answer
    dead = "all => all.filter(each => !document.querySelector(each.hash)).map(each => each.hash)"
    assert page.eval_on_selector_all("a[href^='#']", dead) == []
    files = page.eval_on_selector_all("[data-file]", "all => all.map(a => a.getAttribute('href'))")
    assert [file for file in files if not (folder / file).exists()] == []
    assert page.eval_on_selector_all("img", "all => all.every(each => each.naturalWidth)")


def answers_for(page, entry):
    own = page.locator(f".answer:has(> p > a:text-is('{entry}'))")
    return own.locator("> div > p").all_inner_texts()


def test_each_world_an_extinct_one_and_one_seed_without_training(publish, tmp_path):
    page = publish(
        evolution=WORLDS,
        decision={"networks": [BRIEF | {"name": "heirs", "kind": "evolved", "trials": 126}]},
        figures={"formats": ["png"], "only": ["study-*", "*-barren-*", "*-seasons-replay"]},
    )
    check_the_report(page, tmp_path)
    lead = page.inner_text(".lead")
    assert lead.startswith("Cannot tell.")
    assert lead.endswith("Run, but with no measure of leeway: deciding. Not run: training.")
    assert page.locator("#Training").count() == 0

    assert answers_for(page, "barren") == ["Cannot tell: no descendants lived to be tested."]
    assert answers_for(page, "heirs") == ["Not run: every world died out, and left no controller."]
    flags = page.locator(".flags li").all_inner_texts()
    assert "2 of 2 worlds died out, which leaves no descendants to test: every seed." in flags
    for world, seeds in ("seasons", 1), ("nights", 2), ("switching", 2):
        *verdicts, _ = answers_for(page, world)
        assert verdicts == 6 * [f"Cannot tell: it takes 6 seeds, and {seeds} can be used."]

    for world in "barren", "seasons", "nights", "switching":
        page.goto((tmp_path / "report.html").as_uri())
        page.click(f"summary:text-is('Evolution, {world}')")
        page.click(f"a[href='watch/{world}.html']")
        page.wait_for_selector("text=No organism is selected")
        page.click("#next")
        page.click("#hidden button")
        assert ("Every world died out" in page.inner_text("body")) == (world == "barren")
        check_it_reads_well(page)


def test_one_seed_without_evolution(publish, tmp_path):
    page = publish(
        training={"targets": [TARGET | {"seeds": 1}]},
        decision={"networks": [NETWORK]},
        figures={"formats": ["png"], "only": ["study-*"]},
    )
    check_the_report(page, tmp_path)
    assert page.inner_text(".lead").endswith("cannot tell for training. Not run: evolving.")
    assert set(page.locator(".verdict").all_inner_texts()) == {"Cannot tell"}
    assert "One seed gives no interval." in page.inner_text("#figure-1")
    assert "One seed has no pairs" in page.inner_text("body")
    assert page.locator("#Evolution, [data-file^=watch]").count() == 0


def test_no_experiment_at_all(publish):
    page = publish()
    check_it_reads_well(page)
    assert page.inner_text(".lead") == "Every experiment is switched off, so nothing was measured."
