"""Descendants' exponents beside those of their founders and of the drift group."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.stats.intervals import mean_over_seeds


@drawing(
    "Selection and the exponent, at gain 1 without noise. The drift group mutated as often as the"
    " descendants, but was not selected. Grey lines are seeds, and points are their means.",
    when=lambda results, tables: "kin_ftle" in results,
    place=35,
    table="kin",
    about=questions.SELECTION,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1)
    exponents = results["kin_ftle"].sel(kin=["founders", "drift", "descendants"])
    ax.plot(exponents.transpose("kin", "seed"), color="0.8", linewidth=0.6)
    style.dots(ax, mean_over_seeds(exponents), range(3), color="black")
    ax.set_xticks(range(3), exponents["kin"].values)
    ax.set(ylabel=style.label(exponents), xlim=(-0.3, 2.3))
    style.guide(ax, 0)
    return figure
