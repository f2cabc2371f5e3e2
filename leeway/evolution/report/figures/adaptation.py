"""What descendants eat, beside founders and drift."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import paired
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Adaptation. Mean food taken in the same fresh worlds, with a line for each seed. The drift"
    " group are founders mutated as often as the descendants, without selection.",
    place=20,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    paired(ax, tables["adaptation"], results["intake"], ["founders", "drift", "descendants"])
    ax.set_ylim(0, None)
    style.mark_empty(figure)
    return figure
