"""One entry less another, for each main measure."""

from matplotlib.figure import Figure

from leeway.report.figure import drawing
from leeway.report.prose import sentences
from leeway.sweeps.contrast import Contrast
from leeway.sweeps.marks import curves, note_on_undefined


def _caption(found: Contrast) -> str:
    return sentences(
        "Mean differences, paired by seed. The bars hold all at once with 95% confidence, across"
        " every measure and cell, and only a filled point is shown to differ from 0.",
        found.table.dropna(subset="estimate")["low"].isna().any()
        and "A point has no bar if its seeds are too few, or all give the same difference.",
        note_on_undefined(found),
        "The table has every cell.",
    )


@drawing(
    _caption, when=lambda found: isinstance(found, Contrast) and found.defined, table="contrast"
)
def draw(found: Contrast) -> Figure:
    figure = curves(found)
    figure.supylabel("mean difference")
    return figure
