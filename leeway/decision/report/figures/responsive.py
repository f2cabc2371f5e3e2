"""Where control lasts long enough to decide, for each size of pulse."""

from itertools import product

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import heatmap, horizon_span, titled, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    "Horizons and responsive cells, at three sizes of pulse. Top: the median horizon. Bottom: the"
    " share of seeds whose horizon is at least their decision time.",
    place=50,
    table="horizons",
    about=questions.RESPONSIVE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    pulses, table = results["pulse"].values, tables["horizons"]
    longest = max(*horizon_span(results), rows(table, quantity="horizon")["estimate"].max())
    tops = {"horizon": longest, "responsive": 1}
    figure, axes = style.panels(len(tops) * len(pulses), height=1.8)
    for ax, (name, pulse) in zip(axes, product(tops, pulses), strict=True):
        own = rows(table, quantity=name, pulse=pulse)
        title = f"{titled(results[name], name)}, pulse {pulse:g}"
        heatmap(tables, ax, own, "estimate", title, (0, tops[name]))
    return with_key(figure)
