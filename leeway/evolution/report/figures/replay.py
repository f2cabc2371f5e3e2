"""Whether a world, and evolution, run the same way twice."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import has_descendants
from leeway.evolution.report.questions import REPLAY
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows

_MOST_CURVES = 64


@drawing(
    "Replay. Left: how a world parts from a twin whose weights were nudged, with a faint line"
    f" for each of up to {_MOST_CURVES} seeds, and from the two controls. Right: how differently"
    " two organisms answer the same senses.",
    when=has_descendants,
    place=60,
    table="replay",
    about=REPLAY,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2)
    parted = results["parted"]
    left.plot(
        parted["replay_tick"],
        parted.values[:_MOST_CURVES].T,
        color=style.GREY,
        linewidth=0.4,
        alpha=0.4,
    )
    twins = {"parted": "nudged", "parted_positive": "other events", "parted_null": "untouched"}
    for quantity, name in twins.items():
        style.band(left, rows(tables["replay"], quantity=quantity), "replay_tick", label=name)
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, columnspacing=1)
    left.set(xlabel=style.label(parted["replay_tick"]), ylabel="share of squares that differ")
    for shift, marker, (name, own) in zip(
        (-0.1, 0.1), "os", tables["lineages"].groupby("organisms"), strict=True
    ):
        if own["estimate"].notna().any():
            style.dots(right, own, np.arange(len(own)) + shift, marker=marker, label=name)
    right.set_xticks(range(results.sizes["stock"]), results["stock"].values)
    right.set(ylabel="gap between outputs", xlim=(-0.4, 2.4))
    style.span(right, 0)
    right.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure
