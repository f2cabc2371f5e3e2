"""What the networks learned, beside the target."""

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, sentences
from leeway.training.report.marks import (
    MOST_CURVES,
    any_run_ended,
    by_loss,
    has_a_natural_axis,
    note_on_curves,
    seed_curves,
)
from leeway.training.report.questions import LEARNED

_CAPTIONS = {
    "rings": (
        "Fits. A held-out ring under the rule, with time running down, and the same ring when a"
        " network is fed its own output. Any wrong cell can spread."
    ),
    "classes": "Fits. How the held-out rows of each class are classified, over all seeds.",
}


def _caption(results: xr.Dataset, tables: Tables) -> str:
    curves = "Fits. Each seed's final output against the held-out target."
    return _CAPTIONS.get(results.attrs["form"], sentences(curves, note_on_curves(results)))


@drawing(
    _caption,
    when=lambda results, tables: "fit" in results and any_run_ended(results),
    place=10,
    about=LEARNED,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    if results.attrs["form"] == "rings":
        return _spacetime(results)
    outputs = [None] if results.attrs["form"] == "classes" else results["shown_output"].values
    figure, axes = style.panels(results.sizes["dropout"] * len(outputs), columns=2)
    for ax, (output, dropout) in zip(
        axes, [(o, d) for o in outputs for d in results["dropout"].values], strict=True
    ):
        own = results.sel(dropout=dropout).isel(seed=slice(MOST_CURVES))
        ax.set_title(f"dropout {dropout:g}")
        if output is None:
            _confusion(ax, results.sel(dropout=dropout))
        elif has_a_natural_axis(results):
            own = own.sel(shown_output=output)
            seed_curves(ax, own, own["x"], own["fit"])
            ax.plot(own["x"], own["fit_target"], color="black", linewidth=1, label="target")
            ax.set(xlabel=style.label(own["x"]), ylabel=style.as_text(output))
        else:
            own = own.sel(shown_output=output)
            seed_curves(
                ax,
                own,
                own["fit_target"],
                own["fit"],
                linestyle="none",
                marker=".",
                markeredgewidth=0,
                rasterized=True,
            )
            ends = [own["fit_target"].min(), own["fit_target"].max()]
            ax.plot(ends, ends, color="black", linewidth=1, label="target")
            ax.set(
                xlabel=style.as_text(f"true {output}"), ylabel=style.as_text(f"predicted {output}")
            )
    style.legend(figure)
    return figure


def _confusion(ax: Axes, results: xr.Dataset) -> None:
    names = [
        style.as_text(_short(name.partition("=")[2] or name))
        for name in results["shown_output"].values
    ]
    counts = np.zeros((len(names), len(names)))
    guesses = results["fit"].values[~results["blew_up"].values].argmax(-1)
    np.add.at(counts, (results["fit_target"].values.argmax(-1), guesses), 1)
    shares = pd.DataFrame(
        counts / np.where(counts.any(1), counts.sum(1), np.nan)[:, None], names, names
    )
    bar = {"label": "share of the true class"}
    sns.heatmap(
        shares,
        vmin=0,
        vmax=1,
        cmap="viridis",
        annot=len(names) <= 6,
        fmt=".2f",
        ax=ax,
        cbar_kws=bar,
    )
    if not counts.any():
        style.note(ax, "blew up")
    ax.set(xlabel="predicted class", ylabel="true class")


def _short(name: str) -> str:
    return name if len(name) <= 12 else f"{name[:5]}…{name[-6:]}"


def _spacetime(results: xr.Dataset) -> Figure:
    figure, axes = style.panels(
        4 * results.sizes["dropout"], columns=4, height=1.9, sharex=True, sharey=True
    )
    step = results["generation"].values[1]
    extent = (0, results.sizes["cell"], results["generation"].values[-1] + step / 2, -step / 2)
    for at, dropout in enumerate(results["dropout"].values):
        own = results.sel(dropout=dropout)
        order = by_loss(own)
        shown = {"best": order[0], "median": order[(len(order) - 1) // 2], "worst": order[-1]}
        pictures = {"the rule": own["spacetime_target"]}
        pictures |= {
            f"{name} seed, dropout {dropout:g}": own["spacetime"][index].where(
                ~own["blew_up"][index]
            )
            for name, index in shown.items()
        }
        for ax, (title, picture) in zip(axes[4 * at :], pictures.items(), strict=False):
            ax.imshow(
                picture,
                cmap="Greys",
                vmin=0,
                vmax=1,
                aspect="auto",
                interpolation="nearest",
                extent=extent,
            )
            ax.set(title=title, xlabel="cell", ylabel=style.label(results["generation"]))
            if picture.isnull().all():
                style.note(ax, "blew up")
            ax.label_outer()
    return figure
