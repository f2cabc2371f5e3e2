"""How long a pulse controls the choice, and how long it influences it."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.store.datasets import settings_of


@drawing(
    "Control and influence. Control is how much more often the choice agrees with an earlier"
    " pulse than not, and the horizon ends where it first falls below the dotted line. Influence"
    " is how often the pulse changed the choice at all, which chaos keeps high.",
    place=40,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    noises = style.spaced(results["noise"].values, 3)
    figure, axes = style.panels(2 * len(noises), len(noises), height=1.9, sharex=True, sharey="row")
    for ax, (name, noise) in zip(
        axes, [(q, n) for q in ("control", "influence") for n in noises], strict=True
    ):
        style.bands(
            ax,
            rows(some_gains(tables["control"], results), quantity=name, noise=noise),
            "lag",
            "gain",
            ordered=True,
        )
        ax.set(title=f"noise {noise:g}", xlabel=style.label(results["lag"]), ylabel=name)
        if name == "control":
            style.guide(ax, settings_of(results)["control_threshold"])
        ax.label_outer()
    style.legend(figure, "gain")
    return figure
