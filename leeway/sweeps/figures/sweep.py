"""Each main measure against the swept key."""

from matplotlib.figure import Figure

from leeway.report.figure import drawing
from leeway.sweeps.marks import curves
from leeway.sweeps.summary import Summary


def _caption(found: Summary) -> str:
    return (
        f"The main measures against {found.swept}. Points are medians over seeds or pairs of seeds,"
        " or shares of seeds, and each bar is a 95% interval for that point alone. A bar that"
        " reaches the top has no upper end. Values are evenly spaced along the axis."
        f"{found.note_on_means} The table has every cell."
    )


@drawing(_caption, when=lambda found: isinstance(found, Summary), place=20, table="sweep")
def draw(found: Summary) -> Figure:
    return curves(found)
