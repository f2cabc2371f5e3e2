"""What several of evolution's figures share."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from leeway.evolution.report.questions import GROUPS, NULL, Question, in_words
from leeway.report import style
from leeway.report.prose import Tables, rows

SHARES = (
    "the first side's share of the world at the end of a contest: a faint dot for each seed, and"
    " their median with its interval. The controls are in orange."
)


def has_descendants(results: xr.Dataset, tables: Tables) -> bool:
    return bool(tables["contests"]["seeds"].any())


def over_time(
    ax: Axes, results: xr.Dataset, table: pd.DataFrame, quantity: str, **line: object
) -> None:
    style.band(ax, rows(table, quantity=quantity), "tick", linewidth=0.9, **line)
    ax.set_xlabel(style.label(results["tick"]))
    ax.locator_params("x", nbins=3)


def shares(ax: Axes, results: xr.Dataset, tables: Tables, *asked: Question) -> None:
    """A row for each of the questions' contests, and then for each of their controls."""
    groups = dict.fromkeys([*(each for q in asked for each in q.groups + q.also), NULL])
    controls = dict.fromkeys(each for question in asked for each in question.controls)
    contests = {
        f"descendants against {GROUPS[each]}": (
            results["descendant_share"].sel(group=each),
            rows(tables["contests"], group=each),
            style.RED if each == NULL else style.BLUE,
        )
        for each in groups
    } | {
        in_words(each): (
            results["control_share"].sel(control=each),
            rows(tables["controls"], control=each),
            style.RED,
        )
        for each in controls
    }
    scatter = np.linspace(0.15, 0.4, results.sizes["seed"])
    for y, (by_seed, median, colour) in enumerate(contests.values()):
        ax.plot(by_seed, y + scatter, ".", color=colour, alpha=0.35, markeredgewidth=0)
        ax.plot(median["estimate"], y, "o", color=colour, markersize=4)
        if by_seed.isnull().all():
            ax.text(0.25, y, "died out", color=style.GREY, size="small", ha="center", va="center")
        ax.hlines(y, median["low"], median["high"], color=colour, linewidth=1)
    ax.axvline(0.5, color=style.GREY, linewidth=0.6, linestyle=":", zorder=0)
    ax.set_yticks(
        range(len(contests)), [name.replace("against ", "against\n") for name in contests]
    )
    ax.set(xlim=(-0.04, 1.04), ylim=(len(contests) - 0.4, -0.5), xlabel="share of the world")
