"""Descendants in competition with founders, the reflex and their own blind twins."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import SHARES, has_descendants, shares
from leeway.evolution.report.questions import ADAPTATION, NULL, SIGHT
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    f"Adaptation and sight. Left: {SHARES} Right: what each side ate in the descendants' contests,"
    " less poison, as means over seeds.",
    when=has_descendants,
    place=20,
    table="contests",
    about=(ADAPTATION.text, SIGHT.text),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (left, right) = style.panels(2, height=2.8)
    shares(left, results, tables, ADAPTATION, SIGHT)
    groups = ["reflex", "drift", "founders", "senses cut", NULL]
    for shift, marker, colour, quantity, name in (
        (-0.1, "o", style.BLUE, "descendant_intake", "descendants"),
        (0.1, "s", style.GREY, "intake", "their rivals"),
    ):
        own = rows(tables["intake"], quantity=quantity).set_index("group").loc[groups]
        style.dots(right, own, np.arange(len(groups)) + shift, marker, color=colour, label=name)
    right.set_xticks(range(len(groups)), ["reflex", "mutants", "founders", "senses\ncut", "self"])
    right.set_ylabel(style.label(results["intake"]).replace(" (", "\n("))
    style.guide(right, 0)
    right.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure
