"""The report's descriptive answers on a network: a sentence, and then the numbers behind it."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.report import questions
from leeway.decision.report.animals import comparison
from leeway.decision.report.hypotheses import of_cells, searched_leeway
from leeway.decision.report.tables import POINT_KINDS
from leeway.decision.report.verdicts import verdicts
from leeway.decision.report.wording import cell_name, in_time, readout_name
from leeway.report.prose import Answers, Tables, estimate, listing, number, row, rows
from leeway.stats.leeway_bounds import LEAST_LEEWAY

_CAUSES = {"nudge": "a nudge alone", "noise": "fresh noise"}


def about_a_network(results: xr.Dataset, tables: Tables) -> Answers:
    answers = {
        questions.LEEWAY: _leeway(results, tables),
        **verdicts(results, tables),
        questions.BEARABLE: _bearable(results, tables),
        questions.BEST: _best(tables),
    }
    if "fixed_points" in tables:
        answers[questions.MECHANISM] = _fixed_points(tables["fixed_points"])
    if "animals" in tables:
        answers[questions.ANIMALS] = comparison(results, tables)
    return answers


def _leeway(results: xr.Dataset, tables: Tables) -> list[str]:
    """The highest of many cells is too high, so the bounds allow for them all."""
    measured = searched_leeway(tables["leeway"]).dropna(subset="estimate")
    ranked = measured.sort_values(["found", "estimate"], ascending=False, kind="stable")
    tops = ranked.drop_duplicates(["difference", "duration"])

    def described(difference: str) -> list[str]:
        return [
            f"From {_CAUSES[difference]}, after {in_time(results, top['duration'])}:"
            f" {estimate(top)} at {cell_name(top)}, the highest"
            f" {'shown to have any' if top['found'] else 'estimate'}"
            for _, top in rows(tops, difference=difference).iterrows()
        ]

    top = rows(tops, difference="nudge").iloc[0]
    summary = f"From a nudge alone, no cell is shown to have more than {LEAST_LEEWAY}."
    if top["found"]:
        summary = (
            f"From a nudge alone and by {readout_name(results)}, it reaches"
            f" {number(top['estimate'])} out of 1, at {cell_name(top)} after"
            f" {in_time(results, top['duration'])}."
        )
    return [summary, *described("nudge"), *described("noise")]


def _bearable(results: xr.Dataset, tables: Tables) -> list[str]:
    pulse = results["pulse"].values[1]
    windows = rows(tables["windows"], pulse=pulse).sort_values("window", ascending=False)
    covered = windows.dropna(subset="estimate")
    summary = f"A pulse of {pulse:g} steers the choice through none of the windows, in any cell."
    if len(covered):
        longest = covered.iloc[0]
        summary = (
            f"A pulse of {pulse:g} steers the choice for {in_time(results, longest['window'])} at"
            f" exponents up to {number(longest['estimate'])}."
        )
    return [
        summary,
        *(
            f"A window of {in_time(results, each['window'])}: "
            + ("covered by no cell" if np.isnan(each["estimate"]) else f"up to {estimate(each)}")
            for _, each in pd.concat([covered, windows.drop(covered.index)]).iterrows()
        ),
    ]


def _best(tables: Tables) -> list[str]:
    lines, leaders = [], []
    for _, at_noise in tables["score"].groupby("noise"):
        top = at_noise.loc[at_noise["estimate"].idxmax()]
        ftle = row(tables["cells"], quantity="ftle", gain=top["gain"], noise=top["noise"])
        leaders.append(top["gain"])
        lines.append(
            f"At noise {top['noise']:g}, gain {top['gain']:g} scores {estimate(top)} and wins"
            f" {top['share_won']:.0%} of weightings. Its exponent is {estimate(ftle)}"
        )
    low, high = min(leaders), max(leaders)
    where = (
        f"a gain from {low:g} to {high:g}, depending on the noise"
        if low < high
        else f"gain {low:g}"
    )
    best = number(tables["score"]["estimate"].max())
    summary = f"At {where}, where it scores up to {best} out of 1."
    if not of_cells(tables["information"])["above"].any():
        summary = "Nowhere that can be shown: no cell's choices were found to carry information."
    return [summary, *lines]


def _fixed_points(counts: pd.DataFrame) -> list[str]:
    def found(own: pd.DataFrame) -> str:
        spans = {kind: sorted({own[kind].min(), own[kind].max()}) for kind in POINT_KINDS}
        return listing(f"{' to '.join(map(str, span))} {kind}" for kind, span in spans.items())

    each = " for each cue" if counts["cue"].nunique() > 1 else ""
    return [
        f"A search from its trials found {found(counts)} points in a seed{each}.",
        *(
            f"At {cell_name(own.iloc[0])}, in seed {listing(own['seed'].unique())}: {found(own)}"
            for _, own in counts.groupby(["gain", "noise"])
        ),
    ]
