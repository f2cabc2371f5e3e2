"""The leak over the main run, and what memory is worth."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import SHARES, has_descendants, over_time, shares
from leeway.evolution.report.questions import MEMORY
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    "Memory. Left: the population's mean leak, which is the share of its value that a hidden unit"
    " keeps in a tick, beside what mutation alone would do. Dotted lines are the 10th and 90th"
    f" percentiles within a population, and bands are intervals over seeds. Right: {SHARES}",
    when=has_descendants,
    place=30,
    table="contests",
    about=MEMORY.text,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2)
    for prefix, colour, name in (
        ("", style.BLUE, "evolving"),
        ("drift_", style.RED, "mutation alone"),
    ):
        over_time(left, results, tables["memory"], f"{prefix}leak", color=colour, label=name)
        for edge in "low", "high":
            own = rows(tables["memory"], quantity=f"{prefix}leak_{edge}")
            left.plot(own["tick"], own["estimate"], ":", color=colour, linewidth=0.8)
    left.set(ylabel="leak", ylim=(0, 1))
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    shares(right, results, tables, MEMORY)
    return figure
