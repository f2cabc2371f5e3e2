"""The Lyapunov spectrum, and what follows from it."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    "The Lyapunov spectrum at noise 0, with the dimension of the attractor and the rate at"
    " which it makes new information.",
    place=30,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (spectra, *others) = style.panels(3)
    style.bands(
        spectra,
        rows(some_gains(tables["spectrum"], results), quantity="exponent"),
        "rank",
        "gain",
        ordered=True,
    )
    spectra.set(xlabel="rank", ylabel=style.label(results["spectrum"]))
    for ax, name in zip(others, ["dimension", "entropy_rate"], strict=True):
        own = rows(tables["spectrum"], quantity=name)
        style.dots(ax, own, own["gain"], color="black", linestyle="-")
        ax.set(xlabel="gain", ylabel=style.label(results[name]))
    style.legend(figure, "gain")
    style.guide(spectra, 0)
    return figure
