"""The report, figures from Python and the export, all from one finished study."""

import shutil

import pandas as pd
import pytest
import yaml

import leeway
from leeway.report.latex import as_latex
from tests.workflow.studies import planned

OUTER_LINKS = "a[href]:not([href^='#'])", "all => all.map(each => each.getAttribute('href'))"


def test_the_report_opens_on_its_answer_with_the_detail_folded_away(finished, open_page):
    page = open_page(finished.results / "report.html")
    assert page.inner_text(".lead").startswith("Cannot tell.")
    assert page.locator("#figure-1").bounding_box()["y"] < 300
    assert "Does chaos flip decisions?" in page.locator("h3").all_inner_texts()
    assert "reached max_rounds without converging" in " ".join(
        page.locator(".flags").all_inner_texts()
    )
    assert page.locator(".interval").count() > 10
    assert "<" not in page.inner_text("body")
    assert page.evaluate("document.body.scrollHeight") < 8000
    widths = page.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
    assert len(widths) == len(list(finished.results.glob("figures/*.png"))) > 20
    assert min(widths) > 500

    last = page.locator(".answer a[href^='#figure']").last
    figure = page.locator(last.get_attribute("href"))
    assert not figure.is_visible()
    last.click()
    assert figure.is_visible()
    assert (
        page.locator(".answer:not(:has(a[href^='#figure'], a[href^='#table']))").all_inner_texts()
        == []
    )


def test_every_link_works_even_in_a_copy_that_is_sent_alone(finished, open_page, tmp_path):
    page = open_page(finished.results / "report.html")
    page.wait_for_selector("a[href='watch/seasons.html']", state="attached")
    assert all(
        (finished.results / link).exists() for link in page.eval_on_selector_all(*OUTER_LINKS)
    )
    dead = "all => all.filter(each => !document.querySelector(each.hash)).map(each => each.hash)"
    assert page.eval_on_selector_all("a[href^='#']", dead) == []

    shutil.copy(finished.results / "report.html", tmp_path)
    page = open_page(tmp_path / "report.html")
    assert page.eval_on_selector_all(*OUTER_LINKS) == []


def test_the_report_fits_a_phone_and_suits_the_dark_and_paper(finished, open_page):
    page = open_page(finished.results / "report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("figure").last.is_visible()
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(23, 25, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


def test_python_draws_a_datasets_figures(finished):
    results = leeway.load(finished.results / "training/mine.nc")
    figure = leeway.plot(results, "rounds", width=3.6, font_size=12)
    assert figure.get_figwidth() <= 3.6
    assert figure.axes[0].xaxis.label.get_size() == 12
    assert leeway.plot(finished.dataset("evolution/seasons"), "population").axes[0].has_data()
    assert "random" in str(
        leeway.plot(finished.dataset("decision/random"), "overall").axes[0].get_yticklabels()
    )
    with pytest.raises(leeway.LeewayError, match=r"no figure 'maps'. It has .*rounds"):
        leeway.plot(results, "maps")
    with pytest.raises(leeway.LeewayError, match="did you mean font_size"):
        leeway.plot(results, "rounds", fontsize=12)


def test_an_export_holds_what_reproduces_it(study, monkeypatch):
    assert "Exported to" in study.run("export", "my paper")
    paper = study.folder / "my paper"
    for folder in "figures", "tables":
        assert {each.name for each in (study.results / folder).iterdir()} <= {
            each.name for each in (paper / folder).iterdir()
        }
    assert r"\toprule" in (paper / "tables/training-mine-runs.tex").read_text()
    assert "126 trials" in (paper / "methods.md").read_text()
    assert pd.read_csv(paper / "versions.csv")["libraries"].str.contains("torch").sum() == 3

    monkeypatch.chdir(study.folder)
    for job in planned(yaml.safe_load((paper / "config.yaml").read_text())).datasets:
        assert leeway.load(paper / "datasets" / job.products[0]).attrs["digest"] == job.digest

    assert "already holds something" in study.run("export", "my paper", succeeds=False)
    study.config["seeds"] = 4
    assert "Run the study first" in study.run("export", "other", succeeds=False)
    assert not (study.folder / "other").exists()


def test_a_table_is_rounded_and_its_text_stays_text_in_latex():
    table = pd.DataFrame(
        {
            "the_name": [r"50% \input{x}", "[a]"],
            "estimate": [0.123456, 12345.6],
            "low": [0.1, None],
            "high": [0.19876, None],
        }
    )
    assert as_latex(table).splitlines()[2:6] == [
        r"the name & estimate \\",
        r"\midrule",
        r"50\% \textbackslash input\{x\} & 0.123 [0.1, 0.199] \\",
        r"{}[a] & 12,346 \\",
    ]
