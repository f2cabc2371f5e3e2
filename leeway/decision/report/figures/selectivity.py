"""Whether a network tells the evidence from a distractor."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import has_map, measure_map, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, sentences


@drawing(
    lambda results, tables: sentences(
        "Selectivity. It comes from two slopes, and is 1 where the distractor has no effect on the"
        " choice, and 0 where it has as much as the evidence. All are medians, over the"
        " seeds in which they are defined.",
        not has_map(tables, "selectivity")
        and "Only the slopes are drawn, since the evidence has no clear effect in any cell.",
    ),
    when=lambda results, tables: "cued_slope" in results,
    place=63,
    table="cells",
    about=questions.SELECTIVE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    cells, slopes = tables["cells"], ["cued_slope", "distractor_slope"]
    figure, axes = style.panels(len(slopes) + has_map(tables, "selectivity"))
    if has_map(tables, "selectivity"):
        measure_map(tables, axes.pop(0), "selectivity", "selectivity", (0, 1))
    both = cells[cells["quantity"].isin(slopes)]["estimate"]
    span = min(0, both.min()), max(1, both.max())
    for ax, name in zip(axes, slopes, strict=True):
        measure_map(tables, ax, name, results[name].attrs["long_name"], span)
    return with_key(figure, "the evidence has no clear effect")
