"""The figure that answers the study's question."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import rows, sentences
from leeway.report.section import DECODED
from leeway.stats.double_pass import DIFFERENCES
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.stats.leeway_bounds import LEAST_LEEWAY

KNOWN = "Known systems"
_LEFT_EDGE = -0.3
_TITLES = {"nudge": "from a nudge alone", "noise": "from fresh noise"}


def caption_of(best: pd.DataFrame) -> str:
    return sentences(
        "The answer. Two copies get the same evidence, and differ by a tiny nudge or by fresh"
        " noise. Leeway is high where they part when reasons tie, and yet both follow a reason."
        " Each entry is shown at its clearest cell, with a 95% interval that allows for all the"
        f" cells of its experiment. A point is filled if that lies above {LEAST_LEEWAY}, the dotted"
        f" line, with {FEWEST_SEEDS} seeds or more.",
        best["low"].isna().any() and "One seed gives no interval.",
        (best[["low", "estimate"]] < _LEFT_EDGE).any(axis=None)
        and "An arrow marks what goes on to the left.",
        "The known systems went through the same counting and bounds.",
        best["entry"].str.endswith(DECODED).any()
        and "For a network marked as decoded, a fitted readout made the choices.",
    )


def draw_leeway(best: pd.DataFrame) -> Figure:
    """`best` has a row for each experiment, entry and difference."""
    entries = best[["experiment", "entry"]].drop_duplicates(ignore_index=True)
    group, groups = pd.factorize(entries["experiment"])
    entries["y"] = entries.index + group + 1  # each group's heading takes a line
    lines = len(entries) + len(groups)
    figure, axes = style.panels(2, height=0.6 + 0.16 * lines, sharex=True, sharey=True)
    for ax, difference in zip(axes, DIFFERENCES, strict=True):
        _draw_points(ax, entries.merge(rows(best, difference=difference), "left"), list(groups))
        ax.set(title=_TITLES[difference], xlabel="leeway", ylim=(lines - 0.4, -0.6))
    headings = entries.groupby("experiment", sort=False)["y"].min() - 1
    names = [*headings.index, *map(style.as_text, entries["entry"])]
    axes[0].set_yticks([*headings, *entries["y"]], names)
    for label in axes[0].get_yticklabels()[: len(headings)]:
        label.set_fontweight("bold")
    axes[0].set_xlim(_LEFT_EDGE - 0.03, 1.03)
    return figure


def _draw_points(ax: Axes, points: pd.DataFrame, groups: list[str]) -> None:
    ax.axvline(0, color=style.GREY, linewidth=0.6, zorder=0)
    ax.axvline(LEAST_LEEWAY, color=style.GREY, linewidth=0.6, linestyle=":", zorder=0)
    ax.tick_params(axis="y", length=0)
    for point in points.itertuples():
        known = point.experiment == KNOWN
        colour = style.GREY if known else style.COLOURS[groups.index(point.experiment)]
        if np.isnan(point.estimate):
            ax.text(0.5, point.y, "not measured", color=style.GREY, size="small", va="center")
            continue
        low, middle, high = np.clip([point.low, point.estimate, point.high], _LEFT_EDGE, None)
        ax.hlines(point.y, low, high, color=colour, linewidth=1)
        if point.low < _LEFT_EDGE or point.estimate < _LEFT_EDGE:
            ax.plot(_LEFT_EDGE, point.y, "<", color=colour)
        if middle > _LEFT_EDGE:
            face = colour if point.found else "white"
            ax.plot(middle, point.y, "o", color=colour, markersize=4, markerfacecolor=face)
