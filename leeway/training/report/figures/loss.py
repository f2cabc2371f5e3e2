"""Each run's loss over training."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, sentences
from leeway.stats.intervals import median_over_seeds
from leeway.training.report.marks import MOST_CURVES, loss_name, note_on_curves, seed_curves
from leeway.training.report.questions import LEARNED


@drawing(
    lambda results, tables: sentences(
        "Loss. Each run's mean batch loss by round, with its dropout on, until it stopped. The last"
        " panel has the median held-out loss, with dropout off.",
        note_on_curves(results),
    ),
    when=lambda results, tables: (
        "round_loss" in results and np.isfinite(results["round_loss"]).any()
    ),
    place=20,
    table="summary",
    about=LEARNED,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(results.sizes["dropout"] + 1, sharey=True)
    for ax, dropout in zip(axes, results["dropout"].values, strict=False):
        own = results.sel(dropout=dropout).isel(seed=slice(MOST_CURVES))
        marker = "." if own.sizes["round"] < 5 else ""
        seed_curves(ax, own, own["round"], own["round_loss"], marker=marker)
        ax.set(title=f"dropout {dropout:g}", xlabel="round", xscale="log")
    held_out = median_over_seeds(results["test_loss"])
    for colour, (dropout, own) in zip(
        style.COLOURS[2:] * len(axes), held_out.groupby("dropout", sort=False), strict=False
    ):
        style.band(axes[-1], own, "progress", color=colour, label=f"dropout {dropout:g}")
    axes[-1].set(title="held out", xlabel=style.label(results["progress"]))
    axes[0].set_ylabel(loss_name(results))
    if not (results["round_loss"] < 0).any():  # as the user's own may be
        style.log_axis(axes[-1])
    style.legend(figure)
    return figure
