"""At which gain a network best answers to evidence."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import heatmap, outline, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "The best gain at each noise. Left: the score, which weighs horizon, information, slope and"
    " flexibility as configured. Right: how often a gain wins at its noise, under random weights"
    " and resampled seeds.",
    place=80,
    table="score",
    about=questions.BEST,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2, height=2.5)
    table = tables["score"]
    best = table["estimate"] == table.groupby("noise")["estimate"].transform("max")
    best &= ~best.groupby(table["noise"]).transform("all")  # none is best where all tie
    heatmap(tables, left, table, "estimate", "score", (0, 1))
    outline(left, table.assign(best=best), "best", "best at its noise")
    heatmap(tables, right, table, "share_won", "share of weightings won", (0, 1))
    return with_key(figure)
