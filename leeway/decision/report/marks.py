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

_HALO = [withStroke(linewidth=2.2, foreground="white")]
_UNDEFINED = "0.85"
_MOST_WRITTEN = 6  # gains or noises of a map that shows its values


def some_gains(table: pd.DataFrame, results: xr.Dataset) -> pd.DataFrame:
    """The rows of as many gains as one panel can tell apart."""
    return table[table["gain"].isin(style.spaced(results["gain"].values, 6))]


def titled(variable: xr.DataArray, name: str) -> str:
    """A short name, with the variable's units."""
    return style.label(variable.assign_attrs(long_name=name))


def measure_map(tables: Tables, ax: Axes, name: str, title: str, **scale: Any) -> None:
    heatmap(tables, ax, rows(tables["cells"], quantity=name), "estimate", title, **scale)


def heatmap(
    tables: Tables, ax: Axes, table: pd.DataFrame, column: str, title: str, **scale: Any
) -> None:
    grid = (
        as_grid(table, column)
        .replace(np.inf, np.nan)
        .rename(index="{:g}".format, columns="{:g}".format)
    )
    least, most = grid.min(axis=None), grid.max(axis=None)
    if not least < most:  # one value or none has no range to colour
        scale = {"vmin": 0, "vmax": 1, "cmap": "Greys", "cbar": False}
        grid = 0 * grid + 0.05
        style.note(ax, "nothing defined" if np.isnan(least) else f"{least:.3g} throughout")
    elif max(grid.shape) <= _MOST_WRITTEN:
        written = {"size": "x-small", "in_layout": False}
        scale |= {"annot": grid.map(_brief), "fmt": "", "annot_kws": written, "cbar": False}
    every = {
        "xticklabels": 1 + (grid.shape[1] - 1) // 13,
        "yticklabels": 1 + (len(grid) - 1) // 10,
    }
    sns.heatmap(grid, ax=ax, **{"cmap": "viridis"} | every | scale)
    ax.set(title=title, facecolor=_UNDEFINED, ylim=(0, len(grid)))
    ax.tick_params(axis="x", rotation=90 if grid.shape[1] > _MOST_WRITTEN else 0, length=2)
    ax.tick_params(axis="y", rotation=0, length=2)
    _mark_chaos(tables, ax)


def outline(ax: Axes, table: pd.DataFrame, column: str, label: str) -> None:
    """Frames the cells of a heatmap in which the column is true."""
    look: dict[str, Any] = {"fill": False, "edgecolor": style.RED, "linewidth": 0.9, "zorder": 3}
    for y, x in np.argwhere(as_grid(table, column).to_numpy(bool)):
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
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=4)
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
        ax.plot([], [], color="black", linewidth=1, label="exponent 0")
    if "mean_field" in tables and not ax.texts:
        onset = rows(tables["mean_field"], quantity="onset")["gain"]
        at = np.interp(onset, ftle.columns, x[1:-1], left=np.nan, right=np.nan)
        if np.isfinite(at).any():
            look: dict[str, Any] = {"color": "black", "linewidth": 1, "path_effects": _HALO}
            ax.plot(at, y[1:-1], ":.", label="mean-field onset of chaos", **look)
