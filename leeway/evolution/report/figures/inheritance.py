"""Whether what parents learn reaches their children."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "No inheritance. Parents live with and without learning, and then breed with the same"
    " mutation draws. Each point is a seed.",
    place=50,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    table = tables["inheritance"]
    ax.plot(table["parent_learning"], table["inherited_learning"], "o")
    reach = np.nanmax([*table["parent_learning"], 1e-6]) * 1.05
    ax.plot(
        [0, reach],
        [0, reach],
        "--",
        color=style.GREY,
        linewidth=0.8,
        label="if it were inherited",
    )
    ax.set(xlabel="largest change learned by a parent", ylabel="largest change in a child")
    ax.legend()
    style.mark_empty(figure)
    return figure
