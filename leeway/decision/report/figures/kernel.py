"""Which frames a choice rests on."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import has_map, measure_map, some_gains, titled, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences


@drawing(
    lambda results, tables: sentences(
        "The psychophysical kernel. Each frame's weight in the choice at coherence 0 and"
        f" noise {results['noise'].values[0]:g}, with each seed's kernel scaled to length 1. A"
        " perfect integrator's is flat.",
        "The map has how long before the evidence ends the kernel's centre lies."
        if has_map(tables, "evidence_age")
        else "The frames are not shown to count in any cell, so these curves may be noise.",
    ),
    when=lambda results, tables: tables["kernel"]["seeds"].any(),
    place=62,
    table="kernel",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (curves, *maps) = style.panels(1 + has_map(tables, "evidence_age"))
    table = rows(some_gains(tables["kernel"], results), noise=results["noise"].values[0])
    style.bands(curves, table, "frame", "gain", ordered=True)
    curves.set(xlabel=style.label(results["frame"]), ylabel="weight")
    style.legend(figure, "gain")
    style.guide(curves, 0)
    for ax in maps:
        title = titled(results["evidence_age"], "age of evidence")
        measure_map(tables, ax, "evidence_age", title, (0, results["frame"].values[-1] / 2))
    return with_key(figure, "frames do not count")
