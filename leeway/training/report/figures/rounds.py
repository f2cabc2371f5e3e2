"""How long runs take to stop."""

import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.store.datasets import settings_of


@drawing(
    "Rounds of training. The share of runs that had stopped by each round, converged or not.",
    when=lambda results, tables: "rounds" in results and not settings_of(results).get("rounds"),
    place=30,
    table="runs",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    runs = tables["runs"]
    figure, (ax,) = style.panels(1)
    for dropout, own in runs.groupby("dropout", sort=False):
        sns.ecdfplot(own, x="rounds", ax=ax, label=f"{dropout:g}")
    ax.set(
        xlabel="rounds of training",
        ylabel="share of runs that have stopped",
        xlim=(0, None),
        ylim=(0, 1.03),
    )
    style.legend(figure, "dropout")
    return figure
