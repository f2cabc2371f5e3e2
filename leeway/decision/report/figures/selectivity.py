"""Whether a network tells the evidence from a distractor."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import measure_map, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    "Selectivity. It is 1 where the distractor has no effect on the choice, and 0 where it has as"
    " much as the evidence. Beside it are the two slopes that it comes from. All are medians.",
    when=lambda results, tables: "cued_slope" in results,
    place=63,
    table="cells",
    about=questions.SELECTIVE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (selectivity, *slopes) = style.panels(3)
    cells, names = tables["cells"], ["cued_slope", "distractor_slope"]
    least = min(0, rows(cells, quantity="selectivity")["estimate"].min())
    measure_map(tables, selectivity, "selectivity", "selectivity", vmin=least, vmax=1)
    both = cells[cells["quantity"].isin(names)]["estimate"]
    for ax, name in zip(slopes, names, strict=True):
        title = results[name].attrs["long_name"]
        measure_map(tables, ax, name, title, vmin=both.min(), vmax=both.max())
    return with_key(figure, "the evidence has no clear effect")
