"""Animals' choices and reaction times, beside the network's."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.animals import clock, nearest_cell, pooled, reactions_there
from leeway.decision.report.wording import cell_name
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.stats.intervals import median_over_seeds


def _caption(results: xr.Dataset, tables: Tables) -> str:
    text = (
        "Beside animals. Points are all the animals together, and lines are the network at"
        f" {cell_name(nearest_cell(tables))}, where its slope is nearest theirs."
    )
    if pooled(tables)["time_right"].isna().all():
        return text
    if clock(tables):
        return f"{text} Its times are scaled and shifted to fit those of their right choices."
    return f"{text} Its times are not drawn, since no scale and shift fit them to the animals'."


@drawing(
    _caption,
    when=lambda results, tables: "animals" in tables,
    place=85,
    table="animals",
    about=questions.ANIMALS,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    animals, cell, fitted = pooled(tables), nearest_cell(tables), clock(tables)
    figure, (accuracy, *timed) = style.panels(1 + animals["time_right"].notna().any())
    ours = median_over_seeds(results["accuracy"].sel(gain=cell["gain"], noise=cell["noise"]))
    style.band(accuracy, ours, "coherence", color="black", label="network")
    accuracy.plot(animals["coherence"], animals["accuracy"], "o", color="black", label="animals")
    accuracy.set(xlabel="coherence", ylabel="accuracy")
    for ax in timed:
        for outcome, colour in ("right", style.BLUE), ("wrong", style.RED):
            ax.plot(animals["coherence"], animals[f"time_{outcome}"], "o", c=colour, label=outcome)
            if fitted:
                own = rows(reactions_there(tables), quantity=f"time, {outcome}").copy()
                own[["estimate", "low", "high"]] = (
                    fitted[0] * own[["estimate", "low", "high"]] + fitted[1]
                )
                style.band(ax, own, "coherence", color=colour)
        ax.set(xlabel="coherence", ylabel="reaction time (table's unit)")
    style.legend(figure)
    return figure
