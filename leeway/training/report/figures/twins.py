"""How each twin drifts from its main run."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences
from leeway.training.report.marks import PROGRESS, most_seeds, note_on_zero_ends, twin_colours
from leeway.training.report.questions import CAUSES


@drawing(
    lambda results, tables: sentences(
        "Twins. Each differs from its main run in one thing.",
        tables["twins"]["twin"].str.contains("_").any()
        and "A number in its name is the percentage of training at which it parts.",
        "On the left a power of time is a straight line, and an exponential bends upwards."
        " Distances of exactly 0 do not appear, nor do rounds that most runs never reach.",
        note_on_zero_ends(tables["twins"]) or note_on_zero_ends(most_seeds(tables["twin_gaps"])),
    ),
    when=lambda results, tables: "twins" in tables and (tables["twin_gaps"]["estimate"] > 0).any(),
    place=80,
    table="twins",
    about=CAUSES,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    distances, gaps = tables["twins"], tables["twin_gaps"]
    dropouts, metrics = results["dropout"].values, results["metric"].values
    metric = "function" if "function" in metrics else metrics[0]
    figure, axes = style.panels(2 * len(dropouts), columns=2)
    for left, right, dropout in zip(axes[::2], axes[1::2], dropouts, strict=True):
        views = [
            (left, rows(most_seeds(gaps), dropout=dropout), "early_round"),
            (right, rows(distances, dropout=dropout, metric=metric), "progress"),
        ]
        for ax, table, x in views:
            for twin, colour in twin_colours(distances).items():
                own = rows(table, twin=twin).query("estimate > 0")
                style.band(
                    ax,
                    own,
                    x,
                    color=colour,
                    marker="o",
                    label=twin,
                    linestyle=":" if "_" in twin else "-",
                )
            ax.set_title(f"dropout {dropout:g}")
            style.log_axis(ax)
        style.log_axis(left, "x")
        left.set(xlabel="round", ylabel="raw distance")
        right.set(xlabel=PROGRESS, ylabel=f"{metric} distance")
    style.legend(figure, "twin")
    return figure
