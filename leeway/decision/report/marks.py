"""What several of decision's figures share: above all, heatmaps over gain and noise."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from leeway.report import style
from leeway.report.prose import Tables, rows
from leeway.report.settings import PAGE_WIDTH

Span = tuple[float, float]
_HALO = [withStroke(linewidth=2.2, foreground="white")]
_UNDEFINED = "0.85"
_MOST_WRITTEN = 6  # gains or noises of a map that shows its values


def some_gains(table: pd.DataFrame, results: xr.Dataset) -> pd.DataFrame:
    """The rows of as many gains as one panel can tell apart."""
    return table[table["gain"].isin(style.spaced(results["gain"].values, 6))]


def titled(variable: xr.DataArray, name: str) -> str:
    """A short name, with the variable's units."""
    return style.label(variable.assign_attrs(long_name=name))


def has_map(tables: Tables, name: str) -> bool:
    return bool(np.isfinite(rows(tables["cells"], quantity=name)["estimate"]).any())


def horizon_span(results: xr.Dataset) -> Span:
    return 0, results["lag"].values[-1] / 4


def measure_map(
    tables: Tables, ax: Axes, name: str, title: str, span: Span, cmap: str = "viridis"
) -> None:
    heatmap(tables, ax, rows(tables["cells"], quantity=name), "estimate", title, span, cmap)


def heatmap(
    tables: Tables,
    ax: Axes,
    table: pd.DataFrame,
    column: str,
    title: str,
    span: Span,
    cmap: str = "viridis",
) -> None:
    """Its colours cover the `span` at the least, or noise among like values would look large."""
    grid = (
        as_grid(table, column)
        .replace(np.inf, np.nan)
        .rename(index="{:g}".format, columns="{:g}".format)
    )
    look = style.colour_scale(grid, *span)
    if max(grid.shape) <= _MOST_WRITTEN:
        written = {"size": "x-small", "in_layout": False}
        look |= {"annot": grid.map(_brief), "fmt": "", "annot_kws": written, "cbar": False}
    every = {
        "xticklabels": 1 + (grid.shape[1] - 1) // 13,
        "yticklabels": 1 + (len(grid) - 1) // 10,
    }
    sns.heatmap(grid, ax=ax, cmap=cmap, **every, **look)
    ax.set(title=title, facecolor=_UNDEFINED, ylim=(0, len(grid)))
    ax.tick_params(axis="x", rotation=90 if grid.shape[1] > _MOST_WRITTEN else 0, length=2)
    ax.tick_params(axis="y", rotation=0, length=2)
    _mark_chaos(tables, ax)


def outline(ax: Axes, table: pd.DataFrame, column: str, label: str) -> None:
    """Marks the cells in which the column is true: by a frame around a value, or else by a dot."""
    marked = np.argwhere(as_grid(table, column).to_numpy(bool))
    if len(marked) and not ax.texts:
        y, x = marked.T + 0.5
        ax.plot(x, y, "o", color=style.RED, mec="white", mew=0.3, ms=2.5, zorder=3, label=label)
        return
    look: dict[str, Any] = {"fill": False, "edgecolor": style.RED, "linewidth": 0.9, "zorder": 3}
    for y, x in marked:
        ax.add_patch(Rectangle((x + 0.07, y + 0.07), 0.86, 0.86, label=label, **look))


def with_key(figure: Figure, undefined: str | None = None) -> Figure:
    """A key to the heatmaps. `undefined` says what grey means, if any cell is grey."""
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        if not ax.collections or not isinstance(ax.collections[0], QuadMesh):
            continue
        handles |= dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
        if undefined and np.ma.is_masked(ax.collections[0].get_array()):
            handles[undefined] = Patch(color=_UNDEFINED)
    if handles:
        columns = 4 if figure.get_figwidth() == PAGE_WIDTH else 2
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
    return figure


def as_grid(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.pivot(index="noise", columns="gain", values=column)


def _brief(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2g}" if abs(value) < 10 else f"{value:.0f}"


def _mark_chaos(tables: Tables, ax: Axes) -> None:
    ftle = as_grid(rows(tables["cells"], quantity="ftle"), "estimate")
    x, y = (np.r_[0, np.arange(size) + 0.5, size] for size in ftle.shape[::-1])
    if ftle.min(axis=None) < 0 < ftle.max(axis=None):
        surface = x, y, np.pad(ftle, 1, "edge")
        if ax.texts:  # along the cells' edges, clear of their numbers
            across, up = (
                np.arange(n + 1).repeat(2)[1:-1] + [1e-3, -1e-3] * n for n in ftle.shape[::-1]
            )
            surface = across, up, np.kron(np.where(ftle > 0, 1, -1), np.ones((2, 2)))
        ax.contour(*surface, [0], colors="black", linewidths=1).set(path_effects=_HALO)
        ax.plot([], [], color="black", linewidth=1, label="exponent 0 in silence")
    if "mean_field" in tables and not ax.texts:
        onset = rows(tables["mean_field"], quantity="onset")["gain"]
        at = np.interp(onset, ftle.columns, x[1:-1], left=np.nan, right=np.nan)
        if np.isfinite(at).any():
            look: dict[str, Any] = {"color": "black", "linewidth": 1, "path_effects": _HALO}
            ax.plot(at, y[1:-1], ":.", label="mean-field onset of chaos", **look)
