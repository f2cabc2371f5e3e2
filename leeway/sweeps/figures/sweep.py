"""Each main measure against the swept key."""

from matplotlib.figure import Figure

from leeway.report.figure import drawing
from leeway.report.prose import sentences
from leeway.sweeps.marks import curves, note_on_undefined
from leeway.sweeps.summary import Summary


def _caption(found: Summary) -> str:
    return sentences(
        f"The main measures against {found.swept}. Points are medians over seeds or pairs of seeds,"
        f" or shares of seeds.{found.note_on_means} Each bar is a 95% interval for that point"
        " alone. Values are evenly spaced along the axis.",
        note_on_undefined(found),
        "The table has every cell.",
    )


@drawing(
    _caption,
    when=lambda found: isinstance(found, Summary) and found.defined,
    place=20,
    table="sweep",
)
def draw(found: Summary) -> Figure:
    return curves(found)
