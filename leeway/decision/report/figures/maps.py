"""Every measure over gain and noise."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import measure_map, with_key
from leeway.decision.report.tables import MEASURES
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Maps of every measure, as medians over seeds. Cells are evenly spaced whatever their"
    " values. Accuracy is at the coherence that decision time uses.",
    place=70,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    names = [*MEASURES, "accuracy", "responsive"]
    figure, axes = style.panels(len(names), height=1.95)
    for ax, name in zip(axes, names, strict=True):
        measure_map(results, tables, ax, name)
    return with_key(tables, figure, "never decides")
