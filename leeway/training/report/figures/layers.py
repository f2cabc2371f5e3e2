"""How far apart seeds are in each layer."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences
from leeway.training.report.marks import PROGRESS

_MOST_LAYERS = 8


def _by_layer(results: xr.Dataset, tables: Tables) -> pd.DataFrame:
    table = tables["distance"]
    return rows(table[table["layer"] != "whole"], dropout=results["dropout"].values[0])


def _caption(results: xr.Dataset, tables: Tables) -> str:
    dropout = results["dropout"].values[0]
    return sentences(
        f"Distance by layer, at dropout {dropout:g}. Layer 1 comes first in the network.",
        results.sizes["layer"] > _MOST_LAYERS and f"Only {_MOST_LAYERS} of the layers are drawn.",
        len(rows(_by_layer(results, tables), metric="function"))
        and "In a hidden layer, function distance compares the activity of aligned units.",
    )


@drawing(
    _caption,
    when=lambda results, tables: "distance" in tables and len(_by_layer(results, tables)),
    place=50,
    table="distance",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = _by_layer(results, tables)
    table = table[table["layer"].isin(style.spaced(results["layer"].values, _MOST_LAYERS))]
    metrics = table["metric"].unique()
    figure, axes = style.panels(len(metrics), columns=4, height=1.8)
    for ax, metric in zip(axes, metrics, strict=True):
        own = rows(table, metric=metric)
        if results.sizes["progress"] == 1:
            style.dots(ax, own, own["layer"].to_numpy(int))
            ax.set(xlabel="layer", xticks=own["layer"].to_numpy(int))
        else:
            for layer, colour in zip(sorted(set(table["layer"])), style.COLOURS, strict=False):
                one = rows(own, layer=layer)
                style.band(ax, one, "progress", color=colour, marker="o", label=str(layer))
            ax.set_xlabel(PROGRESS)
        ax.set_title(metric)
        style.span(ax, 0)
    figure.supylabel("distance between seeds")
    style.legend(figure, "layer")
    return figure
