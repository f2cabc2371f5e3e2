"""Leeway over gain, noise, duration and the difference between the copies."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import heatmap, outline, with_key
from leeway.decision.report.wording import in_time
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.stats.leeway_bounds import LEAST_LEEWAY, testable, with_bounds


@drawing(
    "Leeway over gain and noise. Two copies see the same evidence for the time that is named, and"
    " differ by a nudge or by fresh noise. Leeway is high where they part at a tie and agree when"
    " there is a reason. Any frames allow for all of this network's cells.",
    place=1,
    table="leeway",
    about=questions.LEEWAY,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    durations = style.spaced(results["duration"].values, 3)
    differences = tables["leeway"].dropna(subset="estimate")["difference"].unique()
    figure, axes = style.panels(len(differences) * len(durations), len(durations), height=1.8)
    scale = {"vmin": min(0, tables["leeway"]["estimate"].min()), "vmax": 1}
    panels = iter(axes)
    for difference in differences:
        cells = rows(tables["leeway"], difference=difference)
        cells = with_bounds(cells, max(1, testable(cells).sum()))
        cells["found"] = testable(cells) & (cells["low"] > LEAST_LEEWAY)
        for duration, ax in zip(durations, panels, strict=False):
            own, title = rows(cells, duration=duration), in_time(results, duration)
            heatmap(tables, ax, own, "estimate", f"{difference}, after {title}", **scale)
            outline(ax, own, "found", f"shown above {LEAST_LEEWAY}")
    return with_key(figure, "no noise to redraw")
