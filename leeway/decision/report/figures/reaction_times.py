"""Reaction times, for right and wrong choices."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import measure_map, some_gains, titled, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    lambda results, tables: (
        "Reaction times, when the readout first reaches its bound. The curves are at noise"
        f" {results['noise'].values[0]:g}. Their means leave out the censored trials, which never"
        " reach it. In the map's median over all coherences, those rank last."
    ),
    place=61,
    table="reactions",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (right, wrong, censored, by_cell) = style.panels(4, 2, height=1.9)
    table = rows(some_gains(tables["reactions"], results), noise=results["noise"].values[0])
    time = style.label(results["reaction_time"])
    for ax, name, title, label in [
        (right, "time, right", "right choices", time),
        (wrong, "time, wrong", "wrong choices", time),
        (censored, "censored", "", "share censored"),
    ]:
        style.bands(ax, rows(table, quantity=name), "coherence", "gain", ordered=True)
        ax.set(xlabel="coherence", ylabel=label, title=title)
    wrong.sharey(right)
    right.autoscale()
    style.legend(figure, "gain")
    by_cell.clear()  # of the legend's note that it is empty
    name = "median_reaction_time"
    measure_map(tables, by_cell, name, titled(results[name], "median reaction time"))
    return with_key(figure, "mostly censored")
