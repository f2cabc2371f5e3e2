"""The verdicts on the distance between seeds. Both rest on `relative`."""

import pandas as pd
import xarray as xr

from leeway.report.prose import Tables, estimate, number, row, rows
from leeway.report.verdict import Finding, verdict

_REAL_DIFFERENCE = 0.1  # of the weights' norm
_GROWTH_THAT_MATTERS = 0.05
_USUAL = ("aligned", "function", "disagreement")


def differ(results: xr.Dataset, tables: Tables) -> list[str]:
    final = rows(tables["distance"], layer="whole", runs="all", progress=1)
    others = [
        f"By {each['metric']} distance they end {estimate(each)} apart"
        for _, each in final[final["metric"].isin(_also_shown(final))].iterrows()
    ]
    if "permutable_share" in results:
        others.append(f"Matching can move {results['permutable_share'].item():.1%} of the weights")
    if obstacle := _obstacle(tables):
        return [obstacle, *others]

    def finding(found: pd.Series, what: str) -> Finding:
        return Finding(found["low"] > _REAL_DIFFERENCE, f"{what}: {estimate(found)}")

    effect, controls = row(final, metric="relative"), tables["distance_controls"]
    lines = verdict(
        "with their units matched, their weights still differ by over a tenth of their size",
        "with their units matched, their weights differ by under a tenth of their size",
        finding(effect, "Relative distance between trained seeds"),
        finding(row(controls, control="shuffled"), "One network with its units shuffled"),
        finding(row(controls, control="moved"), "The same, each also moved at random"),
        _usable_seeds(results),
        ruled_out=effect["high"] < _REAL_DIFFERENCE,
    )
    return [*lines, *others]


def move_apart(results: xr.Dataset, tables: Tables) -> list[str]:
    growth = tables["growth"].query("pairs > 0")
    others = [
        f"By {each['metric']} distance: {_change(each)}"
        for _, each in growth[growth["metric"].isin(_also_shown(growth))].iterrows()
    ]
    if obstacle := _obstacle(tables):
        return [obstacle, *others]

    def control(name: str, what: str) -> Finding:
        found = row(tables["distance_controls"], control=name)
        return Finding(found["low"] > 0, f"{what}: {estimate(found)}")

    effect = row(growth, metric="relative")
    lines = verdict(
        "for the size of their weights, seeds end further apart than they start",
        f"seeds move apart by under {_GROWTH_THAT_MATTERS:.0%} of their weights' size, if at all",
        Finding(effect["low"] > 0, f"Relative distance: {_change(effect)}"),
        control("from halved to start", "The change when weights only double"),
        control("from shuffled to moved", "The change when equal networks move at random"),
        _usable_seeds(results),
        ruled_out=effect["high"] < _GROWTH_THAT_MATTERS,
    )
    return [*lines, *others]


def _obstacle(tables: Tables) -> str | None:
    final = rows(tables["distance"], progress=1)
    if final.empty:
        return "Cannot tell: no pair of finished runs was compared."
    if "distance_controls" not in tables or "relative" not in set(final["metric"]):
        return "Cannot tell: that takes `relative` among the metrics."
    return None


def _also_shown(table: pd.DataFrame) -> list[str]:
    usual = [name for name in _USUAL if name in set(table["metric"])]
    return usual or [name for name in table["metric"] if name != "relative"]


def _change(growth: pd.Series) -> str:
    return (
        f"from {number(growth['start'])} to {number(growth['end'])}, a median change of"
        f" {estimate(growth)}"
    )


def _usable_seeds(results: xr.Dataset) -> int:
    measured = results["distance"].sel(metric="relative").isel(progress=-1).dropna("pair")
    return len({*measured["first_seed"].values, *measured["second_seed"].values})
