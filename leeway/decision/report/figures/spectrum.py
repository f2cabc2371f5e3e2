"""The Lyapunov spectrum, and what follows from it."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import some_gains, titled
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, counted, rows, sentences
from leeway.stats.intervals import FEWEST_SEEDS

_DERIVED = {
    "dimension": "The dimension is the attractor's.",
    "entropy_rate": "The entropy rate is how fast the network makes new information.",
}


def _caption(results: xr.Dataset, tables: Tables) -> str:
    seeds, drawn = tables["spectrum"]["seeds"].max(), set(tables["spectrum"]["quantity"])
    return sentences(
        f"The Lyapunov spectrum at noise 0, as medians over only {counted(seeds, 'seed')}.",
        1 < seeds < FEWEST_SEEDS and "Bands and bars are their range.",
        "ftle" in drawn
        and "Its largest exponent is set beside the maps' exponent in those same seeds.",
        *(words for name, words in _DERIVED.items() if name in drawn),
    )


@drawing(
    _caption,
    when=lambda results, tables: "spectrum" in tables,
    place=30,
    table="spectrum",
    about=questions.CHAOTIC,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table, exponent = tables["spectrum"], titled(results["spectrum"], "exponent")
    derived = [name for name in _DERIVED if len(rows(table, quantity=name))]
    figure, (spectra, largest, *others) = style.panels(2 + len(derived), 2, height=1.9)
    exponents = rows(table, quantity="exponent")
    style.bands(spectra, some_gains(exponents, results), "rank", "gain", ordered=True)
    spectra.set(xlabel="rank", ylabel=exponent)
    for ax, name in zip(others, derived, strict=True):
        own = rows(table, quantity=name)
        style.dots(ax, own, own["gain"], color="black", linestyle="-")
        ax.set(xlabel="gain", ylabel=style.label(results[name]))
        style.span(ax, 0)
        style.span(ax, *results["gain"].values, axis="x")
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
