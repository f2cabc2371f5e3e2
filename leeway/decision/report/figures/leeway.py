"""Leeway over gain, noise, duration and the difference between the copies."""

from itertools import product

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.hypotheses import searched_leeway
from leeway.decision.report.marks import heatmap, outline, with_key
from leeway.decision.report.wording import in_time
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences
from leeway.stats.leeway_bounds import LEAST_LEEWAY


@drawing(
    lambda results, tables: sentences(
        "Leeway over gain and noise, as means over seeds. Two copies see the same evidence for the"
        " time that is named, and differ by a nudge or by fresh noise. Leeway is high where they"
        " part at a tie and agree when there is a reason.",
        searched_leeway(tables["leeway"])["found"].any()
        and "The marks allow for all of this network's cells.",
    ),
    place=1,
    table="leeway",
    about=questions.LEEWAY,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    durations = style.spaced(results["duration"].values, 3)
    cells = searched_leeway(tables["leeway"])
    differences = cells.dropna(subset="estimate")["difference"].unique()
    figure, axes = style.panels(len(differences) * len(durations), len(durations), height=1.8)
    span = min(0, cells["estimate"].min()), 1
    for ax, (difference, duration) in zip(axes, product(differences, durations), strict=True):
        own = rows(cells, difference=difference, duration=duration)
        title = f"{difference}, after {in_time(results, duration)}"
        heatmap(tables, ax, own, "estimate", title, span)
        outline(ax, own, "found", f"shown above {LEAST_LEEWAY}")
    return with_key(figure, "no noise to redraw")
