"""What several of evolution's figures share."""

import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from leeway.report import style
from leeway.report.prose import rows


def over_time(
    ax: Axes, results: xr.Dataset, table: pd.DataFrame, quantity: str, **line: object
) -> None:
    style.band(ax, rows(table, quantity=quantity), "tick", linewidth=0.9, **line)
    ax.set_xlabel(style.label(results["tick"]))
    ax.locator_params("x", nbins=3)


def paired(ax: Axes, table: pd.DataFrame, values: xr.DataArray, names: list[str]) -> None:
    """Each seed as a thin line, under the means."""
    dim = values.dims[-1]
    ax.plot(values.sel({dim: names}).values[:64].T, color=style.GREY, linewidth=0.4, alpha=0.4)
    style.dots(ax, table.set_index(dim).loc[names], range(len(names)), markersize=4)
    ax.set_xticks(range(len(names)), [name.replace(" ", "\n") for name in names])
    ax.set(ylabel=style.label(values).replace(" (", "\n("), xlim=(-0.4, len(names) - 0.6))
