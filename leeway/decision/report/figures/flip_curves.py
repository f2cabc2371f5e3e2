"""Flips in silence, over time and over the size of the nudge."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    lambda results, tables: (
        f"Flips in silence, at noise {results['noise'].values[0]:g}. At 0.5 a nudged twin's choice"
        " is as good as a coin's."
    ),
    place=20,
    table="flip_curves",
    about=questions.FLIPS,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = some_gains(tables["flip_curves"], results)
    measured = [x for x in ("flip_time", "nudge") if table[x].notna().any()]
    figure, axes = style.panels(len(measured), sharey=True)
    for ax, x in zip(axes, measured, strict=True):
        style.bands(ax, table.dropna(subset=x), x, "gain", ordered=True)
        ax.set_xlabel(style.label(results[x]))
        if x == "nudge":
            style.log_axis(ax, "x")
    axes[0].set(ylabel="share of choices flipped", ylim=(-0.02, max(0.52, axes[0].get_ylim()[1])))
    style.legend(figure, "gain")
    return figure
