"""One part of the report: what was found, with its tables and figures."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report.prose import Answers
from leeway.report.style import empty_figure, paper_style
from leeway.store.datasets import settings_of
from leeway.store.files import replacing, write_text


@dataclass
class Section:
    experiment: str
    title: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, tuple[Callable[[], Figure], str]] = field(
        default_factory=dict
    )  # with captions
    answers: Answers = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    pages: dict[str, str] = field(default_factory=dict)
    origin: dict[str, str] = field(default_factory=dict)

    @classmethod
    def about(
        cls, experiment: str, results: xr.Dataset, tables: dict[str, pd.DataFrame], flags: list[str]
    ) -> Self:
        origin = {key: str(value) for key, value in results.attrs.items()}
        return cls(experiment, settings_of(results)["name"], tables, flags=flags, origin=origin)

    def without_results(self) -> Self:
        """Whatever was planned is written empty, and the flags say why."""
        self.tables = defaultdict(lambda: pd.DataFrame({"undefined": self.flags}))
        self.figures = defaultdict(lambda: (empty_figure, " ".join(self.flags)))
        return self

    def write(self, results: Path, products: Sequence[Path]) -> dict[str, Any]:
        """Write the planned tables and figures. Returns what the report needs."""
        tables, figures, pages = [], [], []
        for path in products:
            name = path.stem.rpartition("-")[2]
            if path.suffix == ".csv":
                with replacing(results / path) as partial:
                    self.tables[name].to_csv(partial, index=False)
                tables.append(path.as_posix())
            elif path.suffix == ".png":
                draw, caption = self.figures[name]
                _save(draw, results / path)
                figures.append({"path": path.as_posix(), "caption": caption})
            elif path.suffix == ".html":
                write_text(results / path, self.pages[path.stem])
                pages.append(path.as_posix())
        return vars(self) | {"tables": tables, "figures": figures, "pages": pages}


def _save(draw: Callable[[], Figure], png: Path) -> None:
    with paper_style():
        figure = draw()
        with replacing(png) as partial:
            figure.savefig(partial, dpi=200)
        figure.set_layout_engine(None)  # the layout is done, and costs as much as the drawing
        with replacing(png.with_suffix(".pdf")) as partial:
            figure.savefig(partial, dpi=300, metadata={"CreationDate": None})
