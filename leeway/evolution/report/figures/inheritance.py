"""Whether what parents learn reaches their children."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.questions import INHERITANCE
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Inheritance. Parents live with and without learning, and then breed with the same mutation"
    " draws. Each point is a seed.",
    when=lambda results, tables: (tables["inheritance"]["parent_learning"] > 0).any(),
    place=50,
    table="inheritance",
    about=INHERITANCE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (ax,) = style.panels(1, height=2.6)
    table = tables["inheritance"]
    learned = table["parent_learning"]
    ax.plot(learned, table["inherited_learning"], "o", label="as in the world")
    ax.plot(learned, table["inherited_positive"], "s", label="learning written into the genome")
    ax.plot(0 * learned, table["inherited_null"], "D", label="nothing learned")
    ax.set(xlabel="largest change learned by a parent", ylabel="largest change in a child")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1))
    return figure
