"""How far apart seeds are in each layer."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.marks import PROGRESS


def _caption(results: xr.Dataset, tables: Tables) -> str:
    dropout = results["dropout"].values[0]
    return (
        f"Distance by layer, at dropout {dropout:g}. Layer 1 reads the input. In a hidden layer,"
        " function distance compares the activity of aligned units."
    )


@drawing(
    _caption,
    when=lambda results, tables: "distance" in tables,
    place=50,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table, metrics = tables["distance"], results["metric"].values
    dropout = results["dropout"].values[0]
    table = rows(table[table["layer"] != "whole"], dropout=dropout)
    metrics = table["metric"].unique() if len(table) else metrics[:1]
    figure, axes = style.panels(len(metrics), columns=4, height=1.8)
    for ax, metric in zip(axes, metrics, strict=True):
        style.bands(ax, rows(table, metric=metric), "progress", "layer")
        ax.set(title=metric, xlabel=PROGRESS, ylim=(0, None))
    figure.supylabel("distance between seeds", size=8)
    style.legend(figure, "layer")
    return figure
