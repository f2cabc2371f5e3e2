"""The three parts of leeway."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.wording import time_unit
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables
from leeway.stats.intervals import mean_over_seeds

_PARTS = {
    "open_at_tie": "open at a tie",
    "open_with_reasons": "open with reasons",
    "reason_response": "response to reasons",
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
    for ax, (name, title) in zip(axes, _PARTS.items(), strict=True):
        style.bands(ax, mean_over_seeds(quiet[name].isel(noise=0)), "gain", "duration", True)
        ax.set(title=title, xlabel="gain")
    style.legend(figure, f"duration ({time_unit(results)})")
    return figure
