"""The three parts of leeway."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.wording import time_unit
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.stats.intervals import mean_over_seeds

_PARTS = {  # each with the least and the most that it can be
    "open_at_tie": ("open at a tie", 0, 2),
    "open_with_reasons": ("open with reasons", 0, 2),
    "reason_response": ("response to reasons", -1, 1),
}


@drawing(
    lambda results, tables: (
        f"What leeway is made of, for a nudge at noise {results['noise'].values[0]:g}. Openness is"
        " twice the share of pairs that disagree, so a coin has 1. Lines are means over seeds."
    ),
    place=2,
    table="leeway",
    about=(questions.LEEWAY, questions.FLIPS),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(len(_PARTS), sharey=True)
    quiet = results.sel(difference="nudge", duration=style.spaced(results["duration"].values, 6))
    for ax, (name, (title, least, most)) in zip(axes, _PARTS.items(), strict=True):
        means = mean_over_seeds(quiet[name].isel(noise=0))
        means[["low", "high"]] = means[["low", "high"]].clip(least, most)
        style.bands(ax, means, "gain", "duration", ordered=True)
        style.span(ax, 0, 1)
        ax.set(title=title, xlabel="gain")
    style.legend(figure, f"duration ({time_unit(results)})")
    return figure
