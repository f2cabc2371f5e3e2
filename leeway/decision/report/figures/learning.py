"""The loss of a network that is taught the task."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.stats.intervals import median_over_seeds


@drawing(
    "Learning the task. The loss on each fresh batch, at gain 1, over the seeds that are still"
    " learning. Guessing gives 0.69.",
    when=lambda results, tables: "learning_loss" in results,
    place=90,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    style.band(ax, median_over_seeds(results["learning_loss"]), "update")
    ax.set(xlabel="update", ylabel=style.label(results["learning_loss"]))
    style.span(ax, 0)
    return figure
