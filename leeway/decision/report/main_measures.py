"""The measures by which networks are swept and contrasted."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from leeway.decision.report.flags import absent_flags, cell_flags
from leeway.decision.report.scores import at_middle_pulse, scores
from leeway.decision.settings import Scoring
from leeway.report.flags import flagged
from leeway.sweeps.measures import LEEWAY, SHARE, UNBOUNDED, Measure, Measured

_AS_THEY_ARE = {
    "ftle": "exponent",
    "flip_probability": "share of choices flipped",
    "slope": "psychometric slope",
    "mutual_information": "information",
    "decodable_information": "decodable information",
    "flexibility": "flexibility",
    "evidence_age": "age of evidence",
}
_UP_TO_ONE = ("flip_probability", "mutual_information", "decodable_information", "flexibility")
_OF_ANY_READOUT = ("ftle", "decodable_information")


def main_measures(results: xr.Dataset, scoring: Scoring) -> Measured:
    """Of format 1, those whose meaning has not changed. An evolved network's keep their suffix."""
    results = results.sortby(["gain", "noise"])
    present = results["present"]

    def measure(values: xr.DataArray, called: str, **how: Any) -> Measure:
        return Measure(values.where(present), called, values.attrs["units"], **how)

    measures = {
        name + suffix: measure(
            results[name + suffix], called, limits=SHARE if name in _UP_TO_ONE else UNBOUNDED
        )
        for name, called in _AS_THEY_ARE.items()
        for suffix in ("", "_v1")
        if name + suffix in results
    }
    flags = absent_flags(results)
    if "slope" in results:
        flags += cell_flags(results.isel(seed=present.values))
    if "leeway" in results:
        time, longest = results["decision_time"], results["leeway"].isel(duration=-1, drop=True)
        best = best_gain(scores(results, scoring.weights)).where(present)
        ends = results["gain"].values[[0, -1]].tolist()
        at_edge = best.isin(ends).isel(seed=present.values)
        what = "best gains lay at an end of those tried, so the true one may lie beyond"
        flags += flagged("best gain at an end", at_edge, what, "Add to gains.")
        measures = {
            "leeway_from_nudge": measure(
                longest.sel(difference="nudge", drop=True), "leeway from a nudge", limits=LEEWAY
            ),
            "leeway_from_noise": measure(
                longest.sel(difference="noise", drop=True), "leeway from noise", limits=LEEWAY
            ),
            "best_gain": Measure(best, "best gain", limits=tuple(ends)),
            **measures,
            "horizon": measure(at_middle_pulse(results)["horizon"], "horizon"),
            "decides": Measure(time.notnull().where(present), "share that decide", is_share=True),
            "decision_time": measure(time.fillna(np.inf), "decision time", infinite="never"),
        }
    if "cued_slope" in results:
        measures["selectivity"] = measure(results["selectivity"], "selectivity")
    for name in measures:
        if name.removesuffix("_v1") not in _OF_ANY_READOUT:
            measures[name] = replace(measures[name], readout=results.attrs["readout"])
    return Measured("Decision", measures, {"gain": 1, "noise": 0}, flags)


def best_gain(score: xr.DataArray) -> xr.DataArray:
    """The gain with the highest score, or the mean of those that tie. Undefined if all do."""
    is_best = score == score.max("gain")
    return score["gain"].where(is_best).mean("gain").where(~is_best.all("gain"))
