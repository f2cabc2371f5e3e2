"""The report's answers on a sweep and on a contrast: a verdict, then the numbers behind it."""

import numpy as np
import pandas as pd

from leeway.report.prose import counted, estimate, listing, number, rows
from leeway.report.verdict import Finding, verdict
from leeway.stats.contrasts import simultaneous_means
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.sweeps.contrast import Contrast
from leeway.sweeps.labels import in_words
from leeway.sweeps.measures import Measure
from leeway.sweeps.summary import Summary

_MOST_LISTED = 8  # of a larger sweep, only the least and the greatest estimates are given


def about_a_sweep(found: Summary) -> list[str]:
    cell = found.typical_of(found.table.dropna(subset=list(found.typical)), list(found.typical))
    lines, apart = [], []
    for name, measure in found.measures.items():
        own_cell = {axis: cell[axis] for axis in found.axes_of(name) if axis in cell}
        own = rows(found.rows_of(name), **own_cell)
        if own["low"].max() > own["high"].min():
            apart.append(measure.name)
        ranked = own.dropna(subset="estimate").sort_values("estimate")
        if len(own) <= _MOST_LISTED:
            values = "; ".join(_at(row, found.keys, measure) for _, row in own.iterrows())
        else:
            ends = ranked.iloc[[0, -1]] if len(ranked) > 1 else ranked
            values = ", up to ".join(_at(row, found.keys, measure) for _, row in ends.iterrows())
        label = "" if measure.is_share else "mean " if measure.by_mean else "median "
        lines.append(f"{label}{measure.name}: {values or 'undefined'}")
    summary = "No two points have intervals that lie apart"
    if found.table["seeds"].max() < FEWEST_SEEDS:
        summary = f"It takes {FEWEST_SEEDS} seeds to tell points apart, so they are only described"
    elif apart:
        summary = f"Some points have intervals that lie apart in {listing(apart, len(apart))}"
    return [f"{summary}, at {in_words(cell)}." if cell else f"{summary}.", *lines]


def about_a_contrast(found: Contrast) -> list[str]:
    tested = found.table.dropna(subset="p_corrected")
    differing = tested["quantity"][tested["differs"]].unique()
    seeds = int(found.table["seeds"].max())
    effect = Finding(
        len(differing) > 0,
        f"{tested['differs'].sum()} of {len(tested)} comparisons differ, after correcting for them"
        f" all, over up to {counted(seeds, 'seed')}",
    )
    lines = verdict(
        f"it differs in {listing(found.measures[name].name for name in differing)}",
        "no measure differs by as much as its differences vary between seeds",
        effect,
        _with_entries_swapped(found.differences),
        _with_planted_difference(found.differences),
        seeds,
        ruled_out=_all_within_their_spread(found),
    )
    return [*lines, *(_difference_in(found, name) for name in found.measures)]


def _with_entries_swapped(differences: np.ndarray) -> Finding:
    signs = (-1) ** np.arange(differences.shape[1])
    count = simultaneous_means(signs * differences)["differs"].sum()
    return Finding(count > 0, f"With the two swapped in every other seed, {count} differ")


def _with_planted_difference(differences: np.ndarray) -> Finding:
    """Every mean is taken away. Of the rows that vary, the one with most seeds gets a known one."""
    by_seed = pd.DataFrame(differences.T)
    varies = by_seed.nunique() > 1
    planted, row = by_seed - by_seed.mean(), (by_seed.count() * varies).idxmax()
    # Where no row varies, a difference of any size stands out.
    planted[row] += by_seed[row].std() if varies.any() else 1
    p, differs = simultaneous_means(planted.to_numpy().T).loc[row, ["p_corrected", "differs"]]
    return Finding(differs, f"A planted difference of one standard deviation has p = {number(p)}")


def _all_within_their_spread(found: Contrast) -> bool:
    """Whether every tested row rules out a difference of its own standard deviation."""
    table, spread = found.table, pd.DataFrame(found.differences).std(axis=1)
    is_small = (table["low"] > -spread) & (table["high"] < spread)
    is_nothing = (table["estimate"] == 0) & (spread == 0)
    return bool((is_small | is_nothing)[table["p_corrected"].notna()].all())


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
        shown = rows(shown, **found.typical_defined(name, axes))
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
