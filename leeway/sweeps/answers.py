"""The report's answers on a sweep and on a contrast: a verdict, then the numbers behind it."""

import numpy as np
import pandas as pd

from leeway.report.prose import estimate, listing, number, rows
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.sweeps.contrast import Contrast
from leeway.sweeps.labels import in_words
from leeway.sweeps.measures import Measure
from leeway.sweeps.summary import Summary

_MOST_LISTED = 8  # of a larger sweep, only the least and the greatest estimates are given


def about_a_sweep(found: Summary) -> list[str]:
    cell = found.typical_of(found.table.dropna(subset=list(found.typical)), list(found.typical))
    where = f", at {in_words(cell)}" if cell else ""
    lines = [f"Medians and shares of seeds by {found.swept}{where}:"]
    for name, measure in found.measures.items():
        own_cell = {axis: cell[axis] for axis in found.axes_of(name) if axis in cell}
        own = rows(found.rows_of(name), **own_cell)
        ranked = own.dropna(subset="estimate").sort_values("estimate")
        if len(own) <= _MOST_LISTED:
            values = "; ".join(_at(row, found.keys, measure) for _, row in own.iterrows())
        else:
            ends = ranked.iloc[[0, -1]] if len(ranked) > 1 else ranked
            values = ", up to ".join(_at(row, found.keys, measure) for _, row in ends.iterrows())
        lines.append(f"{measure.name}: {values or 'undefined'}")
    return lines


def about_a_contrast(found: Contrast) -> list[str]:
    tested = found.table.dropna(subset="p_corrected")
    differing = [
        found.measures[name].name for name in tested["quantity"][tested["differs"]].unique()
    ]
    family = f"corrected for {len(tested)} comparisons, over up to {tested['seeds'].max()} seeds"
    if tested.empty:
        verdict = f"Cannot tell: it takes {FEWEST_SEEDS} seeds that both have results for."
    elif differing:
        verdict = f"Yes, in {listing(differing)} ({family})."
    else:
        verdict = f"No difference is shown ({family})."
    return [verdict, *(_difference_in(found, name) for name in found.measures)]


def _difference_in(found: Contrast, name: str) -> str:
    """At its largest among the cells that differ, or else in the most typical cell."""
    own, axes = found.rows_of(name), found.axes_of(name)
    shown, differing = own[own["seeds"] > 0], own[own["differs"]]
    if shown.empty:
        return f"{found.measures[name].name}: undefined"
    counts = ""
    if len(differing):
        shown = differing.sort_values("estimate", key=abs, ascending=False)
        higher, lower = (differing["estimate"] > 0).sum(), (differing["estimate"] < 0).sum()
        if len(own) > 1:
            counts = f". It is higher in {higher} and lower in {lower} of {len(own)} cells"
    else:
        for axis in axes:
            shown = rows(shown, **found.typical_of(shown, [axis]))
    row = shown.iloc[0]
    where = f" at {in_words(row[axes].to_dict())}" if axes else ""
    return (
        f"{found.measures[name].name}: a mean of {number(row['mean'])} against"
        f" {number(row['other_mean'])}{where}, a difference of {estimate(row)}{counts}"
    )


def _at(row: pd.Series, keys: list[str], measure: Measure) -> str:
    is_accuracy = pd.notna(row.get("baseline"))
    text = estimate(row, percent=measure.is_share or is_accuracy).replace(
        number(np.inf), measure.infinite
    )
    if is_accuracy:
        text += f", against the majority guess's {row['baseline']:.1%},"
    return f"{text} at {in_words(row[keys].to_dict())}"
