"""Whether seeds with unlike weights compute unlike functions."""

import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.questions import DIFFER
from leeway.training.report.tables import leading_metric, with_run_that


@drawing(
    "Weights against function. Each point is a pair of trained seeds. Points low and far to the"
    " right compute much the same with different weights.",
    when=lambda results, tables: (
        "function" in results["metric"]
        and len(rows(tables["distance"], metric="function", progress=1))
        and leading_metric(results) in ("relative", "aligned")
    ),
    place=60,
    about=DIFFER,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    dropouts = rows(tables["distance"], metric="function", progress=1)["dropout"].unique()
    figure, axes = style.panels(len(dropouts), columns=2, sharex=True, sharey=True)
    final, stuck = results["distance"].isel(progress=-1), with_run_that("stuck", results)
    for ax, dropout in zip(axes, dropouts, strict=True):
        x, y = final.sel(dropout=dropout, metric=[leading_metric(results), "function"]).values
        for kind, colour, marker, name in (
            (False, style.BLUE, "o", "both fit"),
            (True, style.RED, "X", "with a stuck run"),
        ):
            own = stuck.sel(dropout=dropout).values == kind
            look = {
                "color": colour,
                "marker": marker,
                "s": 9,
                "alpha": 0.6,
                "linewidth": 0,
                "rasterized": True,
            }
            sns.scatterplot(x=x[own], y=y[own], ax=ax, label=name, legend=False, **look)
        ax.set(
            title=f"dropout {dropout:g}",
            xlabel=f"{leading_metric(results)} distance of weights",
            ylabel="function distance",
        )
    style.legend(figure)
    for axis in "xy":
        style.span(axes[0], 0, axis=axis)
    return figure
