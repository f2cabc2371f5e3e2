"""One entry less another, for each main measure."""

from matplotlib.figure import Figure

from leeway.report.figure import drawing
from leeway.sweeps.contrast import Contrast
from leeway.sweeps.marks import curves


@drawing(
    "Mean differences, paired by seed. The bars hold all at once with 95% confidence, across every"
    " measure and cell, and a filled point differs from 0. A point has no bar if it has fewer than"
    " six seeds, or if they all give the same difference. The table has every cell.",
    when=lambda found: isinstance(found, Contrast) and found.table["seeds"].any(),
    table="contrast",
)
def draw(found: Contrast) -> Figure:
    figure = curves(found)
    figure.supylabel("mean difference")
    return figure
