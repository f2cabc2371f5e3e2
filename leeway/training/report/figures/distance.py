"""How far apart seeds are over training, by each metric."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, listing, rows, sentences
from leeway.training.report.marks import PROGRESS
from leeway.training.report.questions import DIFFER, MOVE_APART


def _caption(results: xr.Dataset, tables: Tables) -> str:
    table = tables["distance"]
    metrics = set(table["metric"])
    costly = [name for name in ("cka", "barrier", "error_barrier") if name in metrics]
    return sentences(
        "Distance between seeds. The median over pairs, at each share of a run's own training.",
        len(rows(table, runs="with a stuck run"))
        and "Dashes show the pairs with a stuck run alone.",
        costly and f"Measured only at the start, middle and end: {listing(costly)}.",
        "relative" in metrics
        and "Of the distances between weights, only relative ignores their growth.",
    )


@drawing(
    _caption,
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
        ax.set(title=metric, xlabel=PROGRESS)
        style.span(ax, 0)
    figure.supylabel("distance between seeds")
    style.legend(figure, "dropout")
    return figure
