"""The section that sets all targets' twins side by side."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import Captioned
from leeway.report.flags import origin_flags
from leeway.report.prose import rows, sentences
from leeway.report.section import Section
from leeway.stats.intervals import median_over_seeds
from leeway.sweeps.stacking import named_points, swept_keys
from leeway.training.report.answers.causes import about_widths
from leeway.training.report.marks import MAIN_TWINS, note_on_zero_ends, twin_colours

_QUESTION = "How does a nudge's reach change with the network's size?"


def causes_section(targets: list[xr.Dataset]) -> Section:
    named = named_points(targets)
    widths = [about_widths(each) for each in targets if swept_keys(each) == ["hidden"]]
    lines = [line for answer in widths for line in answer]
    table = pd.concat(
        median_over_seeds(results["twin_distance"].isel(progress=-1)).assign(target=name)
        for name, results in named.items()
    )
    answers = {_QUESTION: lines} if lines else {}
    section = Section("Training", "causes", {"causes": table}, {}, answers, origin_flags(named))
    # Each target's own figure has its late twins, for which a row here has no room.
    shown = table[table["twin"].isin(MAIN_TWINS)]
    if (shown["estimate"] > 0).any():
        draw = partial(_draw, shown)
        section.figures["causes"] = Captioned(draw, _caption(shown), "causes", (_QUESTION,))
    return section


def _caption(table: pd.DataFrame) -> str:
    return sentences(
        "Causes of divergence. How far each twin ends from its main run.",
        {"init", "nudge"} <= set(table["twin"])
        and "Where nudge comes near init, a change of a few rounding steps matters as much as"
        " another start.",
        (table["estimate"] == 0).any() and "An arrow at the left edge is a distance of exactly 0.",
        note_on_zero_ends(table),
    )


def _draw(table: pd.DataFrame) -> Figure:
    targets, colours = list(table["target"].unique()), twin_colours(table)
    metrics = [m for m in ("relative", "function") if m in set(table["metric"])]
    metrics = metrics or list(table["metric"][:1])
    views = list(product(table["dropout"].unique(), metrics))
    figure, axes = style.panels(
        len(views),
        columns=len(metrics),
        height=0.8 + 0.26 * len(targets),
        sharex="col",
        sharey=True,
    )
    for ax, (dropout, metric) in zip(axes, views, strict=True):
        _draw_twins(ax, rows(table, dropout=dropout, metric=metric), targets, colours)
        style.log_axis(ax, "x")
        ax.set(title=f"dropout {dropout:g}", xlabel=f"final {metric} distance from main run")
        ax.set_yticks(range(len(targets)), [style.as_text(name) for name in targets])
        ax.set_ylim(len(targets) - 0.5, -0.5)
        for between in range(1, len(targets)):
            style.guide(ax, between - 0.5)
    style.legend(figure, "twin")
    return figure


def _draw_twins(ax: Axes, table: pd.DataFrame, targets: list[str], colours: dict[str, str]) -> None:
    across = ax.get_yaxis_transform()  # x runs from 0 to 1, whatever the scale
    for index, (twin, colour) in enumerate(colours.items()):
        own = rows(table, twin=twin)
        own = own.assign(
            y=own["target"].map(targets.index) + 0.8 * ((index + 0.5) / len(colours) - 0.5)
        )
        apart, same = own.query("estimate > 0"), own.query("estimate == 0")
        if len(same):
            ax.plot(
                np.full(len(same), 0.012),
                same["y"],
                "<",
                color=colour,
                transform=across,
                label=twin,
            )
        if len(apart):
            ax.plot(apart["estimate"], apart["y"], "o", color=colour, label=twin)
            ax.hlines(apart["y"], apart["low"], apart["high"], color=colour, linewidth=1)
    for y, target in enumerate(targets):
        if not (own := rows(table, target=target))["seeds"].any():
            why = "blew up" if len(own) else "not run"
            ax.text(
                0.5,
                y,
                why,
                color=style.GREY,
                size="small",
                ha="center",
                va="center",
                transform=across,
            )
