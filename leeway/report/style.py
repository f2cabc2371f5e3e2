"""The look that all figures share: a page wide at most, and safe for colour-blind readers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from leeway.report.settings import FONT_SIZE, PAGE_WIDTH, Figures

# Okabe and Ito's colours.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
BLUE, RED = COLOURS[:2]
GREY = "0.45"
_MARKERS = "osD^vP*X"


def paper_style(font_size: float = FONT_SIZE) -> AbstractContextManager[None]:
    """Text that needs another size names one, such as "small", and so follows `font_size`."""
    usual = "font.", "axes.label", "axes.title", "legend.title_font", "figure.label", "figure.title"
    sizes = {f"{part}size": font_size for part in usual}
    small = {
        f"{part}size": font_size * 7 / 8 for part in ("xtick.label", "ytick.label", "legend.font")
    }
    own = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.formatter.useoffset": False,
        "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so figures match everywhere
        "legend.frameon": False,
        "lines.markersize": 3,
        "pdf.fonttype": 42,
        "svg.hashsalt": "leeway",  # or its ids are random
    }
    return mpl.rc_context(
        sns.axes_style("ticks") | sns.plotting_context("paper") | sizes | small | own
    )


def fitted(figure: Figure, look: Figures) -> Figure:
    """Resized to the chosen width and the height that its text needs, with no empty panel."""
    for ax in figure.axes:
        if not np.isfinite(ax.dataLim.get_points()).all():
            ax.remove()
    width, height = figure.get_size_inches()
    figure.set_size_inches(width * look.width / PAGE_WIDTH, height * look.font_size / FONT_SIZE)
    return figure


def panels(
    count: int, columns: int = 3, height: float = 2.2, **shared: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(
        (min(PAGE_WIDTH, 0.9 + 3.2 * columns), height * rows + 0.2), layout="constrained"
    )
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for spare in grid[count:]:
        spare.remove()
    return figure, list(grid[:count])


def label(variable: xr.DataArray) -> str:
    units = variable.attrs.get("units", "1").replace("tau", "τ")
    return as_text(variable.attrs["long_name"] + ("" if units == "1" else f" ({units})"))


def as_text(name: object) -> str:
    """Keeps matplotlib from reading a user's name as mathematics."""
    return str(name).replace("$", r"\$")


def band(ax: Axes, table: pd.DataFrame, x: str, **line: Any) -> None:
    """A table's estimates as a line, inside their intervals."""
    table = table[np.isfinite(table["estimate"])].sort_values(x)
    if table.empty:  # or the legend would name it
        return
    (drawn,) = ax.plot(table[x], table["estimate"], **line)
    ax.fill_between(
        table[x], table["low"], table["high"], color=drawn.get_color(), alpha=0.2, linewidth=0
    )


def bands(ax: Axes, table: pd.DataFrame, x: str, by: str, ordered: bool = False) -> None:
    """A band for each value of a column. `ordered` values get shades, and others get colours."""
    values = sorted(table[by].unique()) if ordered else list(table[by].unique())
    colours = shades(len(values)) if ordered else COLOURS * len(values)
    for index, value in enumerate(values):
        own = table[table[by] == value]
        marker = _MARKERS[index % len(_MARKERS)] if len(own) <= 16 else None
        name = f"{value:g}" if isinstance(value, float) else str(value)
        band(ax, own, x, color=colours[index], marker=marker, label=name)


def dots(
    ax: Axes,
    table: pd.DataFrame,
    x: Sequence[float] | np.ndarray,
    marker: str = "o",
    linestyle: str = "none",
    **style: Any,
) -> None:
    """A table's estimates as points, with their intervals as bars."""
    (drawn,) = ax.plot(x, table["estimate"], marker=marker, linestyle=linestyle, **style)
    ax.vlines(x, table["low"], table["high"], color=drawn.get_color(), linewidth=1)


def shades(count: int) -> np.ndarray:
    return mpl.colormaps["viridis"](np.linspace(0, 0.9, count))


def guide(ax: Axes, y: float) -> None:
    ax.axhline(y, color=GREY, linewidth=0.6, linestyle=":", zorder=0)


def span(ax: Axes, *values: float, axis: str = "y") -> None:
    """Makes an axis reach these values too, so that a small scatter is not drawn large."""
    ax.update_datalim(np.c_[values, values], updatex=axis == "x", updatey=axis == "y")
    ax.autoscale_view()


def colour_scale(values: Any, low: float, high: float) -> dict[str, Any]:
    """From `low` to `high` at the least, and on to any finite value that lies beyond."""
    ends = np.r_[low, high, np.ravel(values)].astype(float)
    ends = ends[np.isfinite(ends)]
    return {"vmin": ends.min(), "vmax": ends.max()}


def log_axis(ax: Axes, axis: str = "y") -> None:
    """A log scale, unless nothing drawn could appear on one. An interval from 0 runs off it."""
    limits = ax.dataLim.intervaly if axis == "y" else ax.dataLim.intervalx
    if 0 < limits[1] < np.inf:
        getattr(ax, f"set_{axis}scale")("log", nonpositive="clip")


def legend(figure: Figure, title: str | None = None) -> None:
    """One legend beside all the panels."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    if entries:
        figure.legend(entries.values(), entries, title=title, loc="outside right upper")


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.6, text, ha="center", color=GREY, transform=ax.transAxes)


def spaced(values: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the values in order, the least and the greatest among them."""
    return np.unique(np.sort(values)[np.linspace(0, len(values) - 1, most).round().astype(int)])
