"""The measures by which networks are swept and contrasted."""

from typing import Any

import numpy as np
import xarray as xr

from leeway.decision.report.flags import absent_flags, cell_flags
from leeway.decision.report.scores import scores
from leeway.decision.settings import Scoring
from leeway.sweeps.measures import Measure, Measured


def main_measures(results: xr.Dataset, scoring: Scoring) -> Measured:
    results = results.sortby(["gain", "noise"])
    present = results["present"]

    def measure(name: str, called: str, values: xr.DataArray | None = None, **how: Any) -> Measure:
        values = results[name] if values is None else values
        return Measure(values.where(present), called, results[name].attrs["units"], **how)

    time = results["decision_time"]
    best = best_gain(scores(results, scoring.weights)).where(present)
    measures = {
        "best_gain": Measure(best, "best gain"),
        "ftle": measure("ftle", "exponent"),
        "flip_probability": measure("flip_probability", "share of choices flipped"),
        "horizon": measure("horizon", "horizon"),
        "decides": Measure(time.notnull().where(present), "share that decide", is_share=True),
        "decision_time": measure(
            "decision_time", "decision time", time.fillna(np.inf), infinite="never"
        ),
        "slope": measure("slope", "psychometric slope"),
        "mutual_information": measure("mutual_information", "information"),
        "flexibility": measure("flexibility", "flexibility"),
    }
    flags = absent_flags(results) + cell_flags(results.isel(seed=present.values))
    if at_edge := best.isin(results["gain"].values[[0, -1]]).sum().item():
        flags.append(
            f"In {at_edge} of {best.count().item()} seeds and noises the best gain is the lowest or"
            " the highest that was tried, so the true one may lie beyond; add to gains."
        )
    return Measured("Decision", measures, {"gain": 1, "noise": 0}, flags)


def best_gain(score: xr.DataArray) -> xr.DataArray:
    """The gain with the highest score, or the mean of those that tie. Undefined if all do."""
    is_best = score == score.max("gain")
    return score["gain"].where(is_best).mean("gain").where(~is_best.all("gain"))
