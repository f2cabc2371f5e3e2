"""From when other shuffles no longer take a run across a barrier."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.training.report.paths import STABLE_BELOW
from leeway.training.report.questions import STABILITY


@drawing(
    "Stability to data order. The median barrier, without alignment, between a run and its twin"
    " that takes other shuffles from some point on. Runs are stable from where the whole band stays"
    " below the dotted line.",
    when=lambda results, tables: len(tables.get("stability", [])),
    place=85,
    table="stability",
    about=STABILITY,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    style.bands(ax, tables["stability"], "progress", "dropout")
    style.guide(ax, STABLE_BELOW)
    name = "error barrier" if "twin_path_error" in results else "barrier, over the fall in loss"
    ax.set(xlabel="share of training before the shuffles change", ylabel=name)
    style.legend(figure, "dropout")
    return figure
