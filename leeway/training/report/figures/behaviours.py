"""How many distinct functions the seeds learned."""

import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Distinct behaviours. Clusters of seeds in which every two are within the threshold. A long"
    " flat step marks behaviours that are clearly apart.",
    when=lambda results, tables: tables["behaviours"]["threshold"].any(),
    place=70,
    table="behaviours",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = tables["behaviours"]
    figure, (ax,) = style.panels(1)
    for dropout, own in table.groupby("dropout", sort=False):
        ax.step(own["threshold"], own["behaviours"], where="post", marker=".", label=f"{dropout:g}")
    ax.set(xlabel="threshold on function distance", ylabel="distinct behaviours")
    style.span(ax, 0)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(figure, "dropout")
    return figure
