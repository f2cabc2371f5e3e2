"""The population and its generations over the main run."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import over_time
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "The main run. The population, and its mean generation, which counts the births since a"
    " founder.",
    place=10,
    table="population",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(2)
    for ax, name in zip(axes, ["population", "generation"], strict=True):
        over_time(ax, results, tables["population"], name)
        ax.set(ylabel=style.label(results[name]))
        style.span(ax, 0)
    return figure
