"""The manual's examples run, and what it says of names and settings is still true."""

import ast
import re
from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from docs import write_settings
from leeway.compute.controller import ACTION_NAMES, SENSE_NAMES
from leeway.validation import read_study
from leeway.workflow.plan import Plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return [
        text
        for page in PAGES
        for text in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


def test_the_settings_page_is_current():
    assert write_settings.PAGE.read_text(encoding="utf-8") == write_settings.page()
    assert "None |" not in write_settings.page()


def test_the_python_examples_run(capsys):
    scope = {}
    for example in examples("python"):
        exec(example, scope)
    assert "('seed', 'gain', 'noise', 'trial', 'unit')" in capsys.readouterr().out


@pytest.mark.parametrize(
    "overlay",
    [*examples("yaml"), *(path.read_text() for path in sorted(ROOT.glob("examples/*.yaml")))],
    ids=lambda _: "",
)
def test_the_example_overlays_are_valid_and_their_files_read(overlay, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, yaml.safe_load(overlay) | {"results": str(tmp_path)})
    plan = Plan.of(read_study(config))
    plan.check_inputs()
    assert plan.pending() == plan.jobs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_every_sense_and_action_is_described():
    text = (ROOT / "docs" / "evolution.md").read_text()
    assert [
        name
        for name in [*(sense.split()[0] for sense in SENSE_NAMES), *ACTION_NAMES]
        if f"`{name}`" not in text
    ] == []


def names_given(node, kind):
    """The keys that this piece of code puts into a section's "tables" or "figures"."""
    match node:
        case ast.Subscript(holder, key, ast.Store()):
            keys = [key]
        case ast.Assign([holder], ast.Dict(keys)) | ast.AugAssign(holder, _, ast.Dict(keys)):
            pass
        case ast.Call(ast.Name("Section") | ast.Attribute(ast.Name("Section")), [_, _, *rest]):
            given = dict(zip(["tables", "figures"], rest, strict=False)).get(kind)
            holder, keys = ast.Name(kind), getattr(given, "keys", [])
        case _:
            return []
    is_kind = ast.unparse(holder).rpartition(".")[2] == kind
    return [key.value for key in keys if is_kind and isinstance(key, ast.Constant)]


@pytest.mark.parametrize(("kind", "title"), [("tables", "Table"), ("figures", "Figure")])
@pytest.mark.parametrize(
    ("folder", "page"),
    [
        ("report", "leeway.md"),
        ("training/report", "training.md"),
        ("decision/report", "decision-report.md"),
        ("evolution/report", "evolution.md"),
        ("sweeps", "sweeps.md"),
    ],
)
def test_a_page_lists_just_the_tables_and_figures_that_are_written(folder, page, kind, title):
    source = ROOT / "leeway" / folder
    written = {path.stem for path in source.glob(f"{kind}/[!_]*.py")}
    for path in source.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        written.update(name for node in nodes for name in names_given(node, kind))
    if kind == "tables":
        written.add("leeway")  # `Section.about` gives it to every dataset with a double pass

    text = (ROOT / "docs" / page).read_text()
    (rows,) = re.findall(rf"^\| {title} \|.*\n((?:\|.*\n)+)", text, re.M)
    first_column = " ".join(row.split("|")[1] for row in rows.splitlines())
    assert set(re.findall(r"(\w+)`", first_column)) == written
