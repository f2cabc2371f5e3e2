"""Which of a run's accidents sets it apart from other seeds, as its twins show."""

import pandas as pd
import xarray as xr

from leeway.report.prose import Tables, estimate, listing, number, row, rows
from leeway.store.datasets import settings_of
from leeway.sweeps.stacking import points_in
from leeway.training.report.tables import causes

_CAUSES = {"init": "the start", "order": "the order of the rows", "masks": "the dropout masks"}
_LARGE = 0.5  # of the distance between seeds


def about_twins(results: xr.Dataset, tables: Tables) -> list[str]:
    shares = tables["causes"].query("seeds > 1").sort_values("estimate", ascending=False)
    if shares.empty:
        return ["Undefined: it takes two seeds whose runs and twins end with finite weights."]
    is_main = shares["twin"].isin([*_CAUSES, "nudge"])
    main, others = (
        "; ".join(f"{twin['twin']} {estimate(twin)}" for _, twin in own.iterrows())
        for own in (shares[is_main], shares[~is_main])
    )
    return [
        dominant_cause(shares),
        f"Twins' {shares['metric'].iloc[0]} distance, as a share of that between seeds:"
        f" {main or others}",
        *([f"Other twins: {others}"] if main and others else []),
        *_growth_law(rows(tables["twin_growth"], twin="nudge"), results.sizes["seed"]),
    ]


def dominant_cause(shares: pd.DataFrame) -> str:
    """The least difference that alone takes a run over half as far as another seed would."""
    shares = shares.set_index("twin")
    tried = [twin for twin in (*_CAUSES, "nudge") if twin in shares.index]
    large = [twin for twin in tried if shares.loc[twin, "low"] > _LARGE]
    if "nudge" in large:
        return "Amplified nudges: one alone takes a run over half as far as another seed would."
    headline = "No difference that was tried is shown to take a run half as far as another seed."
    if large:
        alone = "it alone" if len(large) == 1 else "each alone"
        names = listing(_CAUSES[twin] for twin in large).capitalize()
        headline = f"{names}: {alone} takes a run over half as far as another seed would."
    if unsure := [t for t in tried if t not in large and shares.loc[t, "high"] >= _LARGE]:
        headline += f" So may {listing(_CAUSES.get(twin, 'a nudge') for twin in unsure)}."
    if "init" not in tried:
        headline += " Another start was not tried."
    return headline


def _growth_law(laws: pd.DataFrame, seeds: int) -> list[str]:
    if laws.empty:
        return []
    exponential = row(laws, quantity="exponential_fits_better")
    among = f"{exponential['seeds']} of {seeds} seeds"
    if 2 * exponential["seeds"] <= seeds:
        return [
            f"No growth law is named: a nudge's early gap can be seen to grow tenfold in {among}"
        ]
    law = "as neither a power nor an exponential clearly"
    if exponential["low"] > 0.5:
        law = f"exponentially, by {estimate(row(laws, quantity='exponential_rate'))} a round"
    elif exponential["high"] < 0.5:
        law = f"as the round to the power {estimate(row(laws, quantity='power'))}"
    return [f"A nudge's early gap grows tenfold in {among}, and there it grows {law}"]


def about_widths(sweep: xr.Dataset) -> list[str]:
    """For a sweep of `hidden`, whose target is the same throughout."""
    points = sorted(points_in(sweep), key=lambda each: each[1].sizes.get("weight", 0))
    table = pd.concat(causes(results).assign(**point) for point, results in points)
    nudges = rows(table, twin="nudge").query("seeds > 1")
    if nudges.empty:
        return []
    by_dropout = nudges.groupby("dropout", sort=False)
    ends = "; ".join(
        f"at dropout {dropout:g}, "
        + " and ".join(
            f"{number(each['estimate'])} with {each['hidden']} units"
            for _, each in own.iloc[[0, -1]].iterrows()
        )
        for dropout, own in by_dropout
    )
    return [
        f"On the one target of {settings_of(sweep)['name']}, a nudge takes a run this share of the"
        f" distance between seeds: {ends}.",
        *(
            f"Dropout {dropout:g}. "
            + "; ".join(f"{each['hidden']}: {estimate(each)}" for _, each in own.iterrows())
            for dropout, own in by_dropout
        ),
    ]
