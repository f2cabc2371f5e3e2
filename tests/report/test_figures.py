"""A figure is one file, which nothing else lists."""

import sys
from importlib import import_module

import pytest
import xarray as xr

from leeway.report.plan import figures_in
from leeway.report.section import Section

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
    written = section.write(tmp_path, "training/a")
    assert written["figures"] == [
        {"path": "figures/training-a-first.png", "caption": "Of 2 seeds."},
        {"path": "figures/training-a-a_last.png", "caption": "Fixed."},
    ]
    on_disk = [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("figures/*")]
    assert sorted(written["products"]) == sorted(on_disk)
    assert len(on_disk) == 4
