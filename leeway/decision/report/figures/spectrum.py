"""The Lyapunov spectrum, and what follows from it."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import some_gains, titled
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    lambda results, tables: (
        "The Lyapunov spectrum at noise 0, as medians over the first"
        f" {tables['spectrum']['seeds'].max()} seeds alone. Its largest exponent is set beside the"
        " maps' exponent in those same seeds, if noise 0 is on the grid. The dimension is the"
        " attractor's, and the entropy rate is how fast it makes new information."
    ),
    when=lambda results, tables: "spectrum" in tables,
    place=30,
    table="spectrum",
    about=questions.CHAOTIC,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (spectra, largest, *others) = style.panels(4, 2, height=1.9)
    table, exponent = tables["spectrum"], titled(results["spectrum"], "exponent")
    exponents = rows(table, quantity="exponent")
    style.bands(spectra, some_gains(exponents, results), "rank", "gain", ordered=True)
    spectra.set(xlabel="rank", ylabel=exponent)
    for ax, name in zip(others, ["dimension", "entropy_rate"], strict=True):
        own = rows(table, quantity=name)
        style.dots(ax, own, own["gain"], color="black", linestyle="-")
        ax.set(xlabel="gain", ylabel=style.label(results[name]))
    first = rows(exponents, rank=1)
    style.dots(largest, first, first["gain"], color="black")
    style.legend(figure, "gain")

    largest.lines[0].set_label("spectrum")
    if len(same_seeds := rows(table, quantity="ftle")):
        style.band(largest, same_seeds, "gain", color=style.RED, marker="x", label="all trials")
    largest.legend()
    largest.set(xlabel="gain", ylabel=f"largest {exponent}")
    for ax in spectra, largest:
        style.guide(ax, 0)
    return figure
