"""Where control lasts long enough to decide."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import measure_map, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Responsive cells. Left: the share of seeds whose horizon is at least their decision time."
    " Right: the largest exponent of any cell whose horizon covers a window. A window with no"
    " point is covered by no cell.",
    place=50,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2, height=2.4)
    measure_map(results, tables, left, "responsive")
    table = tables["windows"]
    style.dots(right, table.replace(-np.inf, np.nan), table["window"])
    style.guide(right, 0)
    unit = style.label(results["lag"]).rpartition(" ")[2]
    right.set(
        xlabel=f"decision window {unit}",
        ylabel=style.label(results["ftle"]),
        xticks=table["window"],
    )
    return with_key(tables, figure)
