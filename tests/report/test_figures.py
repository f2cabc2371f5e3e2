"""A figure is one file, which nothing else lists."""

import sys
from importlib import import_module

import pytest
import xarray as xr

from leeway.errors import LeewayError
from leeway.report.plan import figures_in
from leeway.report.section import Section
from leeway.report.settings import Figures
from tests.workflow.studies import planned

FIGURE = """
from leeway.report import style
from leeway.report.figure import drawing

@drawing({declaration})
def draw(results, tables):
    figure, (ax,) = style.panels(1)
    ax.plot(results["loss"])
    return figure
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    declarations = {
        "a_last": "'Fixed.'",
        "first": "lambda results, tables: f'Of {results.sizes[\"seed\"]} seeds.', place=1",
        "twins": "'Never.', when=lambda results, tables: 'twins' in tables",
    }
    (tmp_path / "own_figures").mkdir()
    for name, declaration in declarations.items():
        (tmp_path / "own_figures" / f"{name}.py").write_text(FIGURE.format(declaration=declaration))
    monkeypatch.syspath_prepend(tmp_path)
    yield import_module("own_figures")
    for name in [name for name in sys.modules if name.startswith("own_figures")]:
        del sys.modules[name]


def test_a_folders_figures_are_drawn_in_order_where_they_apply(folder, tmp_path):
    section = Section("Training", "a")
    section.add_figures(figures_in(folder), xr.Dataset({"loss": ("seed", [3, 1])}), {})
    assert section.figures["first"].draw().axes[0].lines[0].get_ydata().tolist() == [3, 1]
    written = section.write(tmp_path, "training/a", Figures())
    assert [(each["paths"][0], each["caption"]) for each in written["figures"]] == [
        ("figures/training-a-first.png", "Of 2 seeds."),
        ("figures/training-a-a_last.png", "Fixed."),
    ]
    on_disk = [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("figures/*")]
    assert sorted(written["products"]) == sorted(on_disk)
    assert len(on_disk) == 4


def test_figures_take_the_chosen_formats_size_and_text(folder, tmp_path):
    section = Section("Training", "a")
    section.add_figures(figures_in(folder), xr.Dataset({"loss": ("seed", [3, 1])}), {})
    look = Figures(formats=["svg"], width=3.6, font_size=16, only=["*-first"])
    png, svg = section.write(tmp_path, "training/a", look)["products"]
    assert (png, svg) == ("figures/training-a-first.png", "figures/training-a-first.svg")
    drawn = (tmp_path / svg).read_text()
    assert 'width="147.6pt" height="345.6pt"' in drawn  # half of 4.1 inches, and twice 2.4
    assert "scale(0.14 -0.14)" in drawn  # ticks of 14 points
    section.write(tmp_path, "training/a", look)
    assert (tmp_path / svg).read_text() == drawn


def test_a_figure_that_the_study_cannot_draw_is_refused():
    config = {"decision": {"networks": [{"name": "a", "kind": "random"}]}}
    assert planned(config | {"figures": {"only": ["decision-a-maps", "study-*"]}})
    with pytest.raises(
        LeewayError, match=r"no figure decision-a-map\. The nearest are decision-a-maps"
    ):
        planned(config | {"figures": {"only": ["decision-a-map"]}})
    with pytest.raises(LeewayError, match="did you mean only"):
        planned(config | {"figures": {"onyl": []}})
