"""The section that sets all targets' twins side by side."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import Captioned
from leeway.report.flags import origin_flags
from leeway.report.prose import rows
from leeway.report.section import Section
from leeway.stats.intervals import median_over_seeds
from leeway.sweeps.stacking import named_points, swept_keys
from leeway.training.report.answers.causes import about_widths
from leeway.training.report.marks import twin_colours


def causes_section(targets: list[xr.Dataset]) -> Section:
    named = named_points(targets)
    widths = [about_widths(each) for each in targets if swept_keys(each) == ["hidden"]]
    lines = [line for answer in widths for line in answer]
    table = pd.concat(
        median_over_seeds(results["twin_distance"].isel(progress=-1)).assign(target=name)
        for name, results in named.items()
    )
    caption = (
        "Causes of divergence. How far each twin ends from its main run. Where nudge comes near"
        " init, a change of a few rounding steps matters as much as another start. Twins at exactly"
        " 0 do not appear."
    )
    return Section(
        "Training",
        "causes",
        {"causes": table},
        {"causes": Captioned(partial(_draw, table), caption)},
        {"How does a nudge's reach change with the network's size?": lines} if lines else {},
        origin_flags(named),
    )


def _draw(table: pd.DataFrame) -> Figure:
    targets, shown = list(table["target"].unique()), twin_colours(table)
    metrics = [m for m in ("relative", "function") if m in set(table["metric"])] or list(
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
        ax.set_yticks(range(len(targets)), [style.as_text(name) for name in targets])
        ax.set_ylim(len(targets) - 0.5, -0.5)
        for between in range(1, len(targets)):
            style.guide(ax, between - 0.5)
    return figure
