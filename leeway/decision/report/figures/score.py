"""Where a network best answers to evidence."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import as_grid, heatmap, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Weighing horizon, information, slope and flexibility. Left: the score under the configured"
    " weights; no cell is better on all four than a marked one. Right: how often each cell wins"
    " under random weights and resampled seeds.",
    place=80,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2, height=2.5)
    table = tables["score"]
    heatmap(tables, left, table, "estimate", "score")
    front = np.argwhere(as_grid(table, "pareto").to_numpy(bool)) + 0.5
    left.plot(
        front[:, 1],
        front[:, 0],
        "o",
        color="white",
        markeredgecolor="black",
        markersize=5,
        label="Pareto front",
    )
    heatmap(tables, right, table, "share_won", "share of weightings won", vmin=0)
    return with_key(tables, figure)
