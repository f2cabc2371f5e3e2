"""The readout's course in some single trials."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables

_MOST_TRIALS = 28


@drawing(
    lambda results, tables: (
        f"Single trials of seed {results['seed'].values[0]}, at noise"
        f" {results['noise'].values[0]:g}. Each line is the readout in one of the first kept"
        " trials. The dotted lines are the bound, and a dot is a reaction."
    ),
    when=lambda results, tables: "trial_readout" in results,
    place=64,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    own = results.isel(seed=0, noise=0, trial=slice(_MOST_TRIALS))
    gains, times = style.spaced(own["gain"].values, 3), own["time"].values
    figure, axes = style.panels(len(gains))
    for ax, gain in zip(axes, gains, strict=True):
        cell = own.sel(gain=gain)
        for side, colour in (1, style.RED), (-1, style.BLUE):
            trials = cell.isel(trial=cell["trial_side"].values == side)
            for course, time in zip(
                trials["trial_readout"].values, trials["trial_reaction_time"].values, strict=True
            ):
                ax.plot(times, course, color=colour, linewidth=0.5, label=f"{side:+d}")
                ax.plot(time, np.interp(time, times, course), "o", color=colour)
            style.guide(ax, side * cell["bound"].item())
        ax.set(title=f"gain {gain:g}", xlabel=style.label(own["time"]))
    axes[0].set_ylabel("readout")
    style.legend(figure, "true side")
    return figure
