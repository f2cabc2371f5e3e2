"""How well the end of training can be foreseen."""

from itertools import product

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.answers.shortcuts import SHORTCUT_SKILL
from leeway.training.report.marks import most_seeds
from leeway.training.report.questions import SHORTCUT

_TITLES = {"weights": "change of weights", "outputs": "final outputs"}


@drawing(
    "Shortcuts. Predicting the end from the rounds seen, by standing still, by a straight line,"
    " or by ridge regression on other seeds. Skill 1 is exact, and 0 is no better than the other"
    " seeds' mean. The dotted line is the skill of a shortcut. The controls are a random walk,"
    " which has none, and a linear network, which has one. Below -1 the scale is logarithmic. Runs"
    " that had already ended are left out.",
    when=lambda results, tables: len(tables.get("shortcuts", [])),
    place=100,
    table="shortcuts",
    about=SHORTCUT,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    controls = tables["shortcut_controls"].rename(columns={"control": "predicted"})
    table = most_seeds(pd.concat([tables["shortcuts"], controls]))
    dropouts, predicted = results["dropout"].values, [*_TITLES, *results["control"].values]
    figure, axes = style.panels(4 * len(dropouts), columns=4, height=2, sharey=True)
    for ax, (dropout, name) in zip(axes, product(dropouts, predicted), strict=True):
        style.bands(ax, rows(table, dropout=dropout, predicted=name), "early_round", "predictor")
        style.log_axis(ax, "x")
        ax.set(title=_TITLES.get(name, name), xlabel="rounds seen")
    style.legend(figure, "predictor")
    lowest = min(-1, table[["estimate", "low"]].min(axis=None))
    ticks = [tick for tick in (-1e6, -1e3, -1, -0.5, 0, 0.5, 1) if tick >= lowest]
    for ax, dropout in zip(axes[::4], dropouts, strict=True):
        ax.set_ylabel(f"skill, at dropout {dropout:g}")
    for ax in axes:
        style.guide(ax, SHORTCUT_SKILL)
        ax.set_yscale("symlog", linthresh=1, linscale=6)
        ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.set_ylim(1.2 * lowest, 3)
    return figure
