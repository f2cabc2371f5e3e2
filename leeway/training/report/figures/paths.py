"""Loss and error between two seeds, with and without alignment."""

from itertools import product

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.questions import BARRIER


@drawing(
    "Paths. The median over pairs of trained seeds, on the straight path from one's weights to the"
    " other's. A barrier is the most that a pair's curve rises above the line between its ends.",
    when=lambda results, tables: len(tables.get("paths", [])),
    place=62,
    table="paths",
    about=BARRIER,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = tables["paths"]
    views = list(product(table["dropout"].unique(), table["quantity"].unique()))
    figure, axes = style.panels(len(views), columns=2)
    for ax, (dropout, name) in zip(axes, views, strict=True):
        style.bands(ax, rows(table, dropout=dropout, quantity=name), "along", "alignment")
        labels = {"xlabel": style.label(results["along"]), "ylabel": f"held-out {name}"}
        ax.set(title=f"dropout {dropout:g}", **labels)
        style.span(ax, 0)
    style.legend(figure, "units")
    return figure
