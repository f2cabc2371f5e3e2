"""Choices against the evidence."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import some_gains
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows


@drawing(
    "Psychometric curves. Steeper curves use the evidence better. The ideal observer counts"
    " every frame.",
    place=60,
    table="psychometric",
    about=questions.INFORMED,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    noises = style.spaced(results["noise"].values, 3)
    figure, axes = style.panels(len(noises), sharey=True)
    for ax, noise in zip(axes, noises, strict=True):
        own = rows(some_gains(tables["psychometric"], results), noise=noise)
        style.bands(ax, own, "signed_coherence", "gain", ordered=True)
        ideal = own.drop_duplicates("signed_coherence")
        ax.plot(
            ideal["signed_coherence"],
            ideal["ideal"],
            "--",
            color="black",
            linewidth=0.8,
            label="ideal",
        )
        ax.set(title=f"noise {noise:g}", xlabel="signed coherence")
    axes[0].set_ylabel("share of choices of +")
    style.legend(figure, "gain")
    return figure
