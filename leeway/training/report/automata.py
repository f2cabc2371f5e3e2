"""The section on accuracy against an automaton's steps."""

from functools import partial

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import rows
from leeway.report.section import Captioned, Section
from leeway.stats.intervals import median_over_seeds
from leeway.store.datasets import settings_of
from leeway.training.report import answers


def automata_section(targets: list[xr.Dataset]) -> Section:
    table = pd.concat(
        median_over_seeds(each["accuracy"]).assign(
            target=settings_of(each)["name"],
            rule=settings_of(each)["rule"],
            steps=settings_of(each)["steps"],
            majority=each["majority_accuracy"].item(),
        )
        for each in targets
    )
    caption = (
        "Accuracy against steps. A network that beats the majority guess has found a shortcut"
        " through those steps. One that fails proves nothing: Rule 90 has a closed form, which is a"
        " parity and hard to learn."
    )
    return Section(
        "Training",
        "automata",
        {"automata": table},
        {"automata": Captioned(partial(_draw, table), caption)},
        answers.about_automata(table),
    )


def _draw(table: pd.DataFrame) -> Figure:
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
