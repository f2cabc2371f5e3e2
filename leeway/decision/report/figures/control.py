"""How long a pulse controls the choice, and how long it influences it."""

from itertools import product

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.store.datasets import settings_of


@drawing(
    lambda results, tables: (
        f"Control and influence, at noise {results['noise'].values[0]:g}. Control is how much more"
        " often the choice agrees with an earlier pulse than not, and the horizon is the last lag"
        " at which it reaches the dotted line. Influence is how often the pulse changed the choice"
        " at all."
    ),
    place=40,
    table="control",
    about=questions.BEARABLE,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    pulses = results["pulse"].values
    figure, axes = style.panels(2 * len(pulses), height=1.9, sharex=True, sharey="row")
    table = rows(some_gains(tables["control"], results), noise=results["noise"].values[0])
    for ax, (name, pulse) in zip(axes, product(["control", "influence"], pulses), strict=True):
        style.bands(ax, rows(table, quantity=name, pulse=pulse), "lag", "gain", ordered=True)
        ax.set(title=f"pulse {pulse:g}", xlabel=style.label(results["lag"]), ylabel=name)
        style.span(ax, 0, 0.5)
        if name == "control":
            style.guide(ax, settings_of(results)["control_threshold"])
        ax.label_outer()
    style.legend(figure, "gain")
    return figure
