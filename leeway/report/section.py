"""One part of the report: what was found, with its tables and figures."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr
from fontTools import subset
from matplotlib.figure import Figure

from leeway.jobs.code import Code
from leeway.report.figure import Captioned, Drawing
from leeway.report.flags import Flag, flag_tables
from leeway.report.prose import Answers, Tables, listing, readable
from leeway.report.settings import Figures
from leeway.report.style import fitted, paper_style
from leeway.stats.leeway_bounds import pooled_passes, with_bounds
from leeway.store.datasets import settings_of
from leeway.store.files import replacing, write_text
from leeway.store.origins import notes

DECODED = " (decoded)"  # ends the name of an entry whose choices a fitted readout made

# Without dates, the same results give the same bytes.
_SAVING: dict[str, dict[str, Any]] = {
    ".png": {"dpi": 200},
    ".pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
    ".svg": {"dpi": 300, "metadata": {"Date": None}},
}

# A PDF places each glyph itself. Cutting these tables of a font to size took a third of drawing.
getattr(subset.Options, "_drop_tables_default", []).extend(["GDEF", "GPOS", "GSUB", "MATH"])


@dataclass
class Section:
    experiment: str
    title: str
    tables: Tables = field(default_factory=dict)
    figures: dict[str, Captioned] = field(default_factory=dict)
    answers: Answers = field(default_factory=dict)
    flags: Sequence[Flag] = field(default_factory=list)
    pages: dict[str, str] = field(default_factory=dict)  # each one's text, by its path
    origin: dict[str, str] = field(default_factory=dict)
    table_behind: dict[str, str] = field(default_factory=dict)  # each question's own table
    summary: str = ""  # in a sentence or two
    passes: list[dict[str, Any]] = field(default_factory=list)  # for the study's overall answer

    def __post_init__(self) -> None:
        self.tables |= flag_tables(self.flags)

    @classmethod
    def about(
        cls, experiment: str, results: xr.Dataset, tables: Tables, flags: Sequence[Flag]
    ) -> Self:
        origin = {key: str(value) for key, value in results.attrs.items()}
        name = settings_of(results)["name"]
        section = cls(experiment, name, tables, flags=[*flags, *notes(results)], origin=origin)
        if "leeway" in results:
            pooled = pooled_passes(results)
            tables["leeway"] = with_bounds(pooled)
            section.passes = _named_cells(pooled, results["leeway"].dims, _as_entry(results))
        return section

    def add_figures(self, files: Sequence[Code], *material: Any) -> None:
        """Add those of the figures that apply to the material, from which they are drawn."""
        declared: dict[str, Drawing] = {file.file_name: file.load() for file in files}
        for name, figure in sorted(declared.items(), key=lambda each: each[1].place):
            if figure.applies_to(*material):
                self.figures[name] = figure.of(*material)

    def write(self, results: Path, subject: str, look: Figures) -> dict[str, Any]:
        """Write the tables, figures and pages. Returns what the report and the stamp need."""
        stem = subject.replace("/", "-")
        tables = {name: {"path": f"tables/{stem}-{name}.csv"} for name in self.tables}
        for name, table in self.tables.items():
            with replacing(results / tables[name]["path"]) as unfinished:
                _without_formulas(table).to_csv(unfinished, index=False)
        figures: list[dict[str, Any]] = []
        for name, each in self.figures.items():
            if look.includes(f"{stem}-{name}"):
                formats = dict.fromkeys(["png", *look.formats])
                paths = [f"figures/{stem}-{name}.{kind}" for kind in formats]
                _save(each.draw, [results / path for path in paths], look)
                described = {"caption": each.caption, "table": each.table, "about": each.about}
                figures.append({"paths": paths} | described)
        for path, text in self.pages.items():
            write_text(results / path, text)
        products = [table["path"] for table in tables.values()]
        products += [path for figure in figures for path in figure["paths"]]
        written = {"tables": tables, "figures": figures, "pages": list(self.pages)}
        flags = list(map(str, self.flags))
        return vars(self) | written | {"flags": flags, "products": [*products, *self.pages]}


def _as_entry(results: xr.Dataset) -> str:
    name = settings_of(results)["name"]
    return name + DECODED if results.attrs.get("readout") == "fitted" else name


def _named_cells(
    pooled: pd.DataFrame, dims: Sequence[Hashable], entry: str
) -> list[dict[str, Any]]:
    """The cells that were measured, with their place in words: experiments differ in their axes."""
    axes = [str(dim) for dim in dims if dim not in ("seed", "difference")]

    def place(cell: dict[str, Any]) -> str:
        return listing(f"{axis.removeprefix('swept_')} {readable(cell[axis])}" for axis in axes)

    return [
        {"entry": entry, "cell": place(cell)} | {key: cell[key] for key in cell if key not in axes}
        for cell in pooled[pooled["seeds"] > 0].to_dict("records")
    ]


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a user's text that starts like a formula."""
    return table.replace(r"^([=+@-])", r"'\1", regex=True)


def _save(draw: Callable[[], Figure], paths: list[Path], look: Figures) -> None:
    with paper_style(look.font_size):
        figure = fitted(draw(), look)
        for path in paths:
            with replacing(path) as unfinished:
                figure.savefig(unfinished, **_SAVING[path.suffix])
            figure.set_layout_engine(None)  # the layout is done, and costs as much as the drawing
