"""Which frames a choice rests on."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import measure_map, some_gains, titled, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    lambda results, tables: (
        "The psychophysical kernel. Left: each frame's weight in the choice at coherence 0 and"
        f" noise {results['noise'].values[0]:g}, with each seed's kernel scaled to length 1. A"
        " perfect integrator's is flat. Right: how long before the evidence ends its centre lies."
    ),
    place=62,
    table="kernel",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (curves, by_cell) = style.panels(2)
    table = rows(some_gains(tables["kernel"], results), noise=results["noise"].values[0])
    style.bands(curves, table, "frame", "gain", ordered=True)
    curves.set(xlabel=style.label(results["frame"]), ylabel="weight")
    style.legend(figure, "gain")
    style.guide(curves, 0)
    by_cell.clear()  # of the legend's note that it is empty
    measure_map(tables, by_cell, "evidence_age", titled(results["evidence_age"], "age of evidence"))
    return with_key(figure, "frames do not count")
