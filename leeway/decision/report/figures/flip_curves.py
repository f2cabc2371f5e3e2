"""Flips over time and over the size of the nudge."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Flips over time, at the lowest noise, and over the size of the nudge, at noise 0. At 0.5 a"
    " twin's choice is as good as a coin's.",
    place=20,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(2, sharey=True)
    for ax, x in zip(axes, ["flip_time", "nudge"], strict=True):
        style.bands(
            ax, some_gains(tables["flip_curves"], results).dropna(subset=x), x, "gain", ordered=True
        )
        ax.set_xlabel(style.label(results[x]))
    style.log_axis(axes[1], "x")
    axes[0].set(ylabel="share of choices flipped", ylim=(-0.02, max(0.52, axes[0].get_ylim()[1])))
    style.legend(figure, "gain")
    return figure
