"""The plasticity gene over the main run, and what learning is worth."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import SHARES, has_descendants, over_time, shares
from leeway.evolution.report.questions import LEARNING
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.store.datasets import settings_of


@drawing(
    f"Learning. Left: the plasticity gene, whose cube is the learning rate. Right: {SHARES}",
    when=lambda results, tables: (
        has_descendants(results, tables) and settings_of(results)["plasticity"]
    ),
    place=40,
    table="contests",
    about=LEARNING.text,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2)
    over_time(left, results, tables["population"], "plasticity")
    left.set(ylabel=style.label(results["plasticity"]))
    style.span(left, 0)
    shares(right, results, tables, LEARNING)
    return figure
