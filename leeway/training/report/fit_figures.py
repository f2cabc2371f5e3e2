"""Figures of what the networks learned."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from leeway.report import style
from leeway.report.prose import rows
from leeway.stats.intervals import median_over_seeds

_MOST_CURVES = 64


def fits(results: xr.Dataset) -> Figure:
    if results.attrs["form"] == "rings":
        return _spacetime(results)
    outputs = [None] if results.attrs["form"] == "classes" else results["shown_output"].values
    figure, axes = style.panels(results.sizes["dropout"] * len(outputs), columns=2)
    for ax, (output, dropout) in zip(
        axes, [(o, d) for o in outputs for d in results["dropout"].values], strict=True
    ):
        own = results.sel(dropout=dropout).isel(seed=slice(_MOST_CURVES))
        ax.set_title(f"dropout {dropout:g}")
        if output is None:
            _confusion(ax, own)
        elif _has_a_natural_axis(results):
            own = own.sel(shown_output=output)
            _runs(ax, own, own["x"], own["fit"])
            ax.plot(own["x"], own["fit_target"], color="black", linewidth=1, label="target")
            ax.set(xlabel=style.label(own["x"]), ylabel=style.as_text(output))
        else:
            own = own.sel(shown_output=output)
            _runs(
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


def loss(results: xr.Dataset) -> Figure:
    figure, axes = style.panels(results.sizes["dropout"] + 1, sharey=True)
    for ax, dropout in zip(axes, results["dropout"].values, strict=False):
        own = results.sel(dropout=dropout).isel(seed=slice(_MOST_CURVES))
        _runs(ax, own, own["round"], own["round_loss"], marker="." * (own.sizes["round"] < 5))
        ax.set(title=f"dropout {dropout:g}", xlabel="round", xscale="log")
    held_out = median_over_seeds(results["test_loss"])
    for colour, (dropout, own) in zip(
        style.COLOURS[2:] * len(axes), held_out.groupby("dropout", sort=False), strict=False
    ):
        style.band(axes[-1], own, "progress", color=colour, label=f"dropout {dropout:g}")
    axes[-1].set(title="held out", xlabel=style.label(results["progress"]))
    axes[0].set_ylabel(
        "cross-entropy (nat)" if results.attrs["form"] == "classes" else "mean squared error"
    )
    style.log_axis(axes[-1])
    style.legend(figure)
    return figure


def rounds(runs: pd.DataFrame) -> Figure:
    figure, (ax,) = style.panels(1)
    for dropout, own in runs.groupby("dropout", sort=False):
        sns.ecdfplot(own, x="rounds", ax=ax, label=f"{dropout:g}")
    ax.set(xlabel="rounds of training", ylabel="share of runs that have stopped", xlim=(0, None))
    style.legend(figure, "dropout")
    return figure


def behaviours(table: pd.DataFrame) -> Figure:
    figure, (ax,) = style.panels(1)
    for dropout, own in table.groupby("dropout", sort=False):
        ax.step(own["threshold"], own["behaviours"], where="post", marker=".", label=f"{dropout:g}")
    ax.set(xlabel="threshold on function distance", ylabel="distinct behaviours", ylim=(0, None))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(figure, "dropout")
    return figure


def monte_carlo(results: xr.Dataset, table: pd.DataFrame) -> Figure:
    rates = table["dropout"].unique()
    figure, axes = style.panels(2 * len(rates), columns=2, width_ratios=[2.2, 1])
    for left, right, dropout in zip(axes[::2], axes[1::2], rates, strict=True):
        own = results.sel(dropout=dropout).isel(shown_output=0)
        own = own.isel(seed=_by_loss(own)[(own.sizes["seed"] - 1) // 2])
        x, name = own["x"].values, style.label(own["x"])
        if not _has_a_natural_axis(results):
            own = own.isel(
                example=np.lexsort([own["dropout_band"].sel(edge="mean"), own["fit_target"]])
            )
            x, name = np.arange(len(x)) + 1, "held-out rows, in order of their target"
        low, mean, high = own["dropout_band"].values
        left.fill_between(x, low, high, alpha=0.3, linewidth=0, label="90% band")
        left.plot(x, mean, linewidth=0.8, label="mean")
        left.plot(x, own["fit_target"], color="black", linewidth=1, label="target")
        left.set(
            title=f"dropout {dropout:g}, seed {own['seed'].item()}",
            xlabel=name,
            ylabel=style.as_text(own["shown_output"].item()),
        )
        style.dots(right, rows(table, dropout=dropout).iloc[:2], [0, 1])
        right.set_xticks([0, 1], ["within a\nnetwork", "between\nseeds"])
        right.set(ylabel="variance of the output", xlim=(-0.5, 1.5), ylim=(0, None))
    style.legend(figure)
    return figure


def _has_a_natural_axis(results: xr.Dataset) -> bool:
    form = results.attrs["form"]
    return form == "series" or (form == "values" and results.sizes["input"] == 1)


def _runs(
    ax: Axes, results: xr.Dataset, x: xr.DataArray, curves: xr.DataArray, **line: Any
) -> None:
    """A thin line for each seed, with the stuck ones set apart."""
    stuck, blew_up = results["stuck"].values, results["blew_up"].values
    kinds = {"fits": ~stuck & ~blew_up, "stuck": stuck, "blew up": blew_up}
    for (name, which), colour in zip(
        kinds.items(), [style.BLUE, style.RED, style.GREY], strict=True
    ):
        own = curves.values[which]
        if len(own):
            ax.plot(x, own.T, color=colour, linewidth=0.6, alpha=0.5, **line)[0].set_label(name)


def _by_loss(results: xr.Dataset) -> np.ndarray:
    return np.argsort(results["loss"].values[:, -1])


def _short(name: str) -> str:
    return name if len(name) <= 12 else f"{name[:5]}…{name[-6:]}"


def _confusion(ax: Axes, results: xr.Dataset) -> None:
    names = [
        style.as_text(_short(name.partition("=")[2])) for name in results["shown_output"].values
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


def _spacetime(results: xr.Dataset) -> Figure:
    figure, axes = style.panels(
        4 * results.sizes["dropout"], columns=4, height=1.9, sharex=True, sharey=True
    )
    step = results["generation"].values[1]
    extent = (0, results.sizes["cell"], results["generation"].values[-1] + step / 2, -step / 2)
    for at, dropout in enumerate(results["dropout"].values):
        own = results.sel(dropout=dropout)
        order = _by_loss(own)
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
