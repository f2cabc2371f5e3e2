"""What several of decision's figures share: above all, heatmaps over gain and noise."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from leeway.report import style
from leeway.report.prose import Tables, rows

_HALO = [withStroke(linewidth=2.2, foreground="white")]
_UNDEFINED = "0.85"


def some_gains(table: pd.DataFrame, results: xr.Dataset) -> pd.DataFrame:
    """The rows of as many gains as one panel can tell apart."""
    return table[table["gain"].isin(style.spaced(results["gain"].values, 6))]


def measure_map(results: xr.Dataset, tables: Tables, ax: Axes, name: str) -> None:
    table = rows(tables["cells"], quantity=name)
    reach = table["estimate"].abs().max()
    scale: dict[str, Any] = {
        "ftle": {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach},
        "responsive": {"vmin": 0, "vmax": 1},
        "flip_probability": {"vmin": 0, "vmax": max(0.5, reach)},
    }.get(name, {})
    short = {
        "ftle": "exponent",
        "flip_probability": "flips",
        "responsive": "share responsive",
        "mutual_information": "information",
    }
    variable = results[name]
    title = style.label(
        variable.assign_attrs(long_name=short.get(name, variable.attrs["long_name"]))
    )
    heatmap(tables, ax, table, "estimate", title, **scale)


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
    every = {
        "xticklabels": 1 + (grid.shape[1] - 1) // 12,
        "yticklabels": 1 + (len(grid) - 1) // 10,
    }
    sns.heatmap(grid, ax=ax, **{"cmap": "viridis"} | every | scale)
    ax.set(title=title, facecolor=_UNDEFINED, ylim=(0, len(grid)))
    ax.tick_params(axis="x", rotation=90 if grid.shape[1] > 5 else 0, length=2)
    ax.tick_params(axis="y", rotation=0, length=2)
    _mark_chaos(tables, ax)


def with_key(tables: Tables, figure: Figure, undefined: str | None = None) -> Figure:
    handles = figure.axes[0].get_legend_handles_labels()[0]
    if undefined and np.isinf(tables["cells"]["estimate"]).any():
        handles.append(Patch(color=_UNDEFINED, label=undefined))
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


def as_grid(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.pivot(index="noise", columns="gain", values=column)


def _mark_chaos(tables: Tables, ax: Axes) -> None:
    ftle = as_grid(rows(tables["cells"], quantity="ftle"), "estimate")
    x, y = (np.r_[0, np.arange(size) + 0.5, size] for size in ftle.shape[::-1])
    if ftle.min(axis=None) < 0 < ftle.max(axis=None):
        ax.contour(x, y, np.pad(ftle, 1, "edge"), [0], colors="black", linewidths=1).set(
            path_effects=_HALO
        )
        ax.plot([], [], color="black", linewidth=1, label="exponent 0")
    if "mean_field" in tables:
        onset = rows(tables["mean_field"], quantity="onset")["gain"]
        at = np.interp(onset, ftle.columns, x[1:-1], left=np.nan, right=np.nan)
        if np.isfinite(at).any():
            look: dict[str, Any] = {"color": "black", "linewidth": 1, "path_effects": _HALO}
            ax.plot(at, y[1:-1], ":.", label="mean-field onset of chaos", **look)
