"""The double pass, and the three shares that make up its leeway."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.stats.leeway_bounds import LEAST_LEEWAY
from leeway.training.report.questions import LEEWAY

_PANELS = {
    "open_at_tie": "open at a tie",
    "open_with_reasons": "open with reasons",
    "reason_response": "response to reasons",
    "estimate": "leeway",
}


@drawing(
    "The double pass. Two copies of a run differ in a nudge, or in their shuffles and masks. Probes"
    " that are left out are ties, and the others are taught with the given strength. Leeway is the"
    " lesser of the response and the first panel less the second. It has its 95% bounds, and counts"
    " right of the dotted line.",
    when=lambda results, tables: "leeway" in tables and tables["leeway"]["seeds"].any(),
    place=5,
    table="leeway",
    about=LEEWAY,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = tables["leeway"].query("seeds > 0")
    cells = list(dict.fromkeys(zip(table["dropout"], table["strength"], strict=True)))
    figure, axes = style.panels(4, columns=4, height=0.8 + 0.3 * len(cells), sharey=True)
    for shift, colour, difference in zip(
        (-0.15, 0.15), style.COLOURS, results["difference"].values, strict=False
    ):
        own = rows(table, difference=difference)
        places = zip(own["dropout"], own["strength"], strict=True)
        y = np.array([cells.index(place) for place in places]) + shift
        for ax, column in zip(axes, _PANELS, strict=True):
            ax.plot(own[column], y, "o", color=colour, label=difference)
        axes[-1].hlines(y, own["low"], own["high"], color=colour, linewidth=1)
    for ax, name in zip(axes, _PANELS.values(), strict=True):
        least, most = ax.get_xlim()
        ax.set(xlabel=name, xlim=(min(-0.05, least), max(1.05, most)))
    axes[-1].axvline(LEAST_LEEWAY, color=style.GREY, linewidth=0.6, linestyle=":", zorder=0)
    axes[0].set_yticks(range(len(cells)), [f"dropout {d:g}, strength {s:g}" for d, s in cells])
    axes[0].set_ylim(len(cells) - 0.5, -0.5)
    style.legend(figure, "difference")
    return figure
