"""Fixed and slow points, among trajectories."""

from itertools import product
from typing import Any

import matplotlib as mpl
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.tables import point_kinds
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables

_MARKS: dict[str, dict[str, Any]] = {
    "stable": {"marker": "o", "color": "black"},
    "unstable": {"marker": "X", "color": style.COLOURS[2]},
    "slow": {"marker": "o", "color": "black", "markerfacecolor": "none"},
}


@drawing(
    lambda results, tables: (
        f"Fixed points of seed {_first_seed(results)}, in the two leading principal components of"
        " its trials. Lines are trials, which end at their dots. The points are those of the"
        " dynamics without evidence or noise. A search may miss some."
    ),
    when=lambda results, tables: "fixed_points" in tables,
    place=75,
    table="fixed_points",
    about=questions.MECHANISM,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    own = results.sel(inspected_seed=_first_seed(results))
    cases = list(product(own["inspected_cell"].values, own["cue"].values))
    figure, axes = style.panels(len(cases), 2, height=2.6)
    colours = mpl.cm.ScalarMappable(mpl.colors.Normalize(-1, 1), "coolwarm")
    for ax, (cell, cue) in zip(axes, cases, strict=True):
        case = own.isel(inspected_cell=cell).sel(cue=cue)
        for path, coherence in zip(
            case["path_components"].values, case["path_coherence"].values, strict=True
        ):
            ax.plot(*path.T[:2], ".-", c=colours.to_rgba(coherence), linewidth=0.8, markevery=[-1])
        _draw_points(ax, case)
        title = f"gain {case['inspected_gain']:g}, noise {case['inspected_noise']:g}"
        first, second = (
            f"component {rank} ({share:.0%})"
            for rank, share in enumerate(case["explained_variance"].values[:2], 1)
        )
        cued = f", cue {cue:+d}" if own.sizes["cue"] > 1 else ""
        ax.set(title=title + cued, xlabel=first, ylabel=second)
    style.legend(figure)
    figure.colorbar(
        colours, ax=axes, label="signed coherence", location="bottom", shrink=0.5, aspect=30
    )
    return figure


def _draw_points(ax: Axes, case: xr.Dataset) -> None:
    for kind, among in point_kinds(case).items():
        if len(points := case["point_components"].values[among.values]):
            ax.plot(*points.T[:2], linestyle="none", markersize=6, label=kind, **_MARKS[kind])


def _first_seed(results: xr.Dataset) -> int:
    """Of those that have a network."""
    return next(seed for seed in results["inspected_seed"].values if seed in results["seed"])
