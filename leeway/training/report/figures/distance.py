"""How far apart seeds are over training, by each metric."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.marks import PROGRESS
from leeway.training.report.questions import DIFFER, MOVE_APART


@drawing(
    "Distance between seeds. The median over pairs, at each share of a run's own training."
    " Dashes show the pairs with a stuck run alone. cka and the barriers are measured at the start,"
    " middle and end. Of the distances between weights, only relative ignores their growth.",
    when=lambda results, tables: len(tables.get("growth", [])) and len(tables["distance"]),
    place=40,
    table="distance",
    about=(DIFFER, MOVE_APART),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = tables["distance"]
    metrics = sorted(table["metric"].unique(), key=lambda metric: metric != "relative")
    figure, axes = style.panels(len(metrics), columns=4, height=1.8)
    for ax, metric in zip(axes, metrics, strict=True):
        own = rows(table, metric=metric, layer="whole")
        style.bands(ax, rows(own, runs="all"), "progress", "dropout")
        for colour, dropout in zip(style.COLOURS, own["dropout"].unique(), strict=False):
            if len(stuck := rows(own, runs="with a stuck run", dropout=dropout)):
                ax.plot(
                    stuck["progress"],
                    stuck["estimate"],
                    "--",
                    color=colour,
                    linewidth=0.8,
                    label=f"{dropout:g}, stuck",
                )
        ax.set(title=metric, xlabel=PROGRESS, ylim=(min(0, ax.get_ylim()[0]), None))
    figure.supylabel("distance between seeds")
    style.legend(figure, "dropout")
    return figure
