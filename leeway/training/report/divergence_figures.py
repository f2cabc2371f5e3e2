"""Figures of how far runs drift apart, why, and whether that can be foreseen."""

from itertools import cycle

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import rows
from leeway.training.report.tables import with_stuck_run

_PROGRESS = "share of training"


def distance(table: pd.DataFrame, metrics: np.ndarray) -> Figure:
    figure, axes = style.panels(len(metrics), columns=4, height=1.8)
    for ax, metric in zip(axes, metrics, strict=True):
        own = rows(table, metric=metric, layer="whole")
        style.bands(ax, rows(own, runs="all"), "progress", "dropout")
        for colour, dropout in zip(style.COLOURS, own["dropout"].unique(), strict=False):
            if len(stuck := rows(own, runs="with a stuck run", dropout=dropout)):
                ax.plot(
                    stuck["progress"],
                    stuck["estimate"],
                    "--",
                    color=colour,
                    linewidth=0.8,
                    label=f"{dropout:g}, stuck",
                )
        ax.set(title=metric, xlabel=_PROGRESS, ylim=(min(0, ax.get_ylim()[0]), None))
    figure.supylabel("distance between seeds", size=8)
    style.legend(figure, "dropout")
    return figure


def layers(table: pd.DataFrame, metrics: np.ndarray, dropout: float) -> Figure:
    table = rows(table[table["layer"] != "whole"], dropout=dropout)
    metrics = table["metric"].unique() if len(table) else metrics[:1]
    figure, axes = style.panels(len(metrics), columns=4, height=1.8)
    for ax, metric in zip(axes, metrics, strict=True):
        style.bands(ax, rows(table, metric=metric), "progress", "layer")
        ax.set(title=metric, xlabel=_PROGRESS, ylim=(0, None))
    figure.supylabel("distance between seeds", size=8)
    style.legend(figure, "layer")
    return figure


def weights_and_function(results: xr.Dataset) -> Figure:
    figure, axes = style.panels(results.sizes["dropout"], columns=2, sharex=True, sharey=True)
    final, stuck = results["distance"].isel(progress=-1), with_stuck_run(results)
    for ax, dropout in zip(axes, results["dropout"].values, strict=True):
        x, y = final.sel(dropout=dropout, metric=["aligned", "function"]).values
        for kind, colour, marker, name in (
            (False, style.BLUE, "o", "both fit"),
            (True, style.RED, "X", "with a stuck run"),
        ):
            own = stuck.sel(dropout=dropout).values == kind
            look = {
                "color": colour,
                "marker": marker,
                "s": 9,
                "alpha": 0.6,
                "linewidth": 0,
                "rasterized": True,
            }
            sns.scatterplot(x=x[own], y=y[own], ax=ax, label=name, legend=False, **look)
        ax.set(
            title=f"dropout {dropout:g}",
            xlabel="aligned distance of weights",
            ylabel="function distance",
        )
    style.legend(figure)
    axes[0].set_ylim(0, None)
    return figure


def twins(distances: pd.DataFrame, gaps: pd.DataFrame, dropouts: np.ndarray, metric: str) -> Figure:
    figure, axes = style.panels(2 * len(dropouts), columns=2)
    for left, right, dropout in zip(axes[::2], axes[1::2], dropouts, strict=True):
        views = [
            (left, rows(_most_seeds(gaps), dropout=dropout), "early_round"),
            (right, rows(distances, dropout=dropout, metric=metric), "progress"),
        ]
        for ax, table, x in views:
            for twin, colour in _twin_colours(distances).items():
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
        right.set(xlabel=_PROGRESS, ylabel=f"{metric} distance")
    style.legend(figure, "twin")
    return figure


def shortcuts(table: pd.DataFrame, dropouts: np.ndarray) -> Figure:
    figure, axes = style.panels(2 * len(dropouts), columns=2, height=2, sharey=True)
    for ax, (dropout, predicted) in zip(
        axes, [(d, p) for d in dropouts for p in ("weights", "outputs")], strict=True
    ):
        style.bands(
            ax,
            rows(_most_seeds(table), dropout=dropout, predicted=predicted),
            "early_round",
            "predictor",
        )
        style.log_axis(ax, "x")
        ax.set(
            title=f"final {predicted}, dropout {dropout:g}", xlabel="rounds seen", ylabel="skill"
        )
    style.legend(figure, "predictor")
    for ax in axes:
        style.guide(ax, 0)
        ax.set_yscale("symlog", linthresh=1, linscale=2)
        ax.set_yticks(
            [-100, -10, -1, -0.5, 0, 0.5, 1], ["-100", "-10", "-1", "-0.5", "0", "0.5", "1"]
        )
        ax.set_ylim(-100, 1.15)
    return figure


def causes(table: pd.DataFrame) -> Figure:
    targets, shown = list(table["target"].unique()), _twin_colours(table)
    metrics = [m for m in ("raw", "function") if m in set(table["metric"])] or list(
        table["metric"][:1]
    )
    views = [(d, m) for d in table["dropout"].unique() for m in metrics] or [(0, "raw")]
    figure, axes = style.panels(
        len(views), columns=len(metrics) or 1, height=1 + 0.42 * len(targets), sharey=True
    )
    for ax, (dropout, metric) in zip(axes, views, strict=True):
        for index, (twin, colour) in enumerate(shown.items()):
            own = rows(table, dropout=dropout, metric=metric, twin=twin).query("estimate > 0")
            y = np.array([targets.index(name) for name in own["target"]]) + 0.7 * (
                (index + 0.5) / len(shown) - 0.5
            )
            ax.plot(
                own["estimate"],
                y,
                "o",
                color=colour,
                label=twin,
                fillstyle="none" if "_" in twin else "full",
            )
            ax.hlines(y, own["low"], own["high"], color=colour, linewidth=1)
        style.log_axis(ax, "x")
        ax.set(title=f"dropout {dropout:g}", xlabel=f"final {metric} distance from main run")
    style.legend(figure, "twin")
    for ax in axes:
        ax.set_yticks(range(len(targets)), targets)
        ax.set_ylim(len(targets) - 0.5, -0.5)
        for between in range(1, len(targets)):
            style.guide(ax, between - 0.5)
    return figure


def automata(table: pd.DataFrame) -> Figure:
    dropouts = table["dropout"].unique()
    figure, axes = style.panels(len(dropouts), columns=2, sharey=True)
    for ax, dropout in zip(axes, dropouts, strict=True):
        for colour, (rule, own) in zip(
            style.COLOURS * 32, table.groupby("rule", sort=False), strict=False
        ):
            own = rows(own, dropout=dropout).sort_values("steps")
            style.dots(ax, own, own["steps"], color=colour, linestyle="-", label=f"rule {rule}")
            ax.plot(
                own["steps"], own["majority"], ":x", color=colour, label=f"{rule}, majority guess"
            )
        ax.set(
            title=f"dropout {dropout:g}",
            xlabel="steps of the rule",
            ylabel="held-out accuracy",
            xticks=table["steps"].unique(),
        )
    style.legend(figure)
    return figure


def _twin_colours(table: pd.DataFrame) -> dict[str, str]:
    """The twins that a log scale can show, which leaves out `none`. Each keeps its colour."""
    fixed = dict(zip(["init", "order", "masks", "nudge"], style.COLOURS, strict=False))
    spare = cycle(style.COLOURS[len(fixed) :])
    return {
        twin: fixed.get(twin) or next(spare) for twin in table["twin"].unique() if twin != "none"
    }


def _most_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Late rounds hold only the longest runs, which are not typical."""
    return table[2 * table["seeds"] >= table["seeds"].max()]
