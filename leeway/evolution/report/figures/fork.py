"""The double pass: which colour two copies of a population come to prefer."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.questions import FORK
from leeway.evolution.settings import CLEAR_PREFERENCE
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, estimate

_DIFFERENCES = {"nudge": "with nudged weights", "noise": "with other random events"}
_GREEN, _PURPLE = style.COLOURS[2:4]
_REASONS = {
    1: ("green is worth more", _GREEN, "o"),
    -1: ("purple is worth more", _PURPLE, "s"),
    0: ("a tie", "black", "x"),
}


@drawing(
    "The fork. Each point is a pair of copies of one population, placed by how much each came to"
    " prefer green to purple. The two clearly disagree in the shaded corners.",
    when=lambda results, tables: "fork" in tables and tables["leeway"]["seeds"].all(),
    place=5,
    table="leeway",
    about=FORK,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(2, height=2.7, sharex=True, sharey=True)
    leeway, reach = tables["leeway"].set_index("difference"), abs(results["preference"]).max()
    edge = max(1.06 * reach.item(), 2 * CLEAR_PREFERENCE)
    for ax, (difference, words) in zip(axes, _DIFFERENCES.items(), strict=True):
        for side in -1, 1:
            near, far = side * CLEAR_PREFERENCE, side * edge
            ax.fill_between([near, far], -near, -far, color="0.93", linewidth=0)
        for reason, (name, colour, marker) in _REASONS.items():
            pair = results["preference"].sel(reason=reason, copy=["first", difference])
            first, second = pair.values.reshape(-1, 2).T
            ax.plot(first, second, marker, color=colour, alpha=0.6, markeredgewidth=0.5, label=name)
        ax.set(xlim=(-edge, edge), ylim=(-edge, edge), xlabel="first copy's preference for green")
        ax.set_ylabel(f"that of a copy\n{words}")
        ax.set_title(f"leeway {estimate(leeway.loc[difference])}")
    style.legend(figure)
    return figure
