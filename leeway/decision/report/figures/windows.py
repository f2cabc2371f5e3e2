"""The most chaos that control can bear."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import titled
from leeway.decision.report.wording import time_unit
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences


@drawing(
    lambda results, tables: sentences(
        "Bearable chaos. The largest exponent of any cell whose horizon covers a decision window.",
        tables["windows"]["estimate"].isna().any()
        and "A window with no point is covered by no cell.",
        np.isinf(tables["windows"]["low"]).any()
        and "A dotted bar has no lower end, since some resamples of the seeds cover the window in"
        " no cell.",
    ),
    when=lambda results, tables: tables["windows"]["estimate"].notna().any(),
    place=55,
    table="windows",
    about=questions.BEARABLE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    table = tables["windows"].sort_values("window")
    bottom = table[["estimate", "low"]].replace(-np.inf, np.nan).min(axis=None) - 0.1
    for at, (pulse, colour) in enumerate(
        zip(results["pulse"].values, style.shades(3), strict=True)
    ):
        own = rows(table, pulse=pulse)
        x, is_open = np.arange(len(own)) + 0.15 * (at - 1), np.isinf(own["low"])
        closed = own.assign(low=own["low"].mask(is_open, own["estimate"]))
        style.dots(ax, closed, x, color=colour, label=f"{pulse:g}")
        ax.vlines(x[is_open], bottom, own["estimate"][is_open], color=colour, linestyle=":")
    ax.set_xticks(range(len(own)), [f"{window:g}" for window in own["window"]])
    ax.set(
        xlabel=f"decision window ({time_unit(results)})",
        ylabel=titled(results["ftle"], "exponent"),
        xlim=(-0.5, len(own) - 0.5),
    )
    style.legend(figure, "pulse")
    style.guide(ax, 0)
    return figure
