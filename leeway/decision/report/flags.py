"""What a reader should know before trusting a network's numbers."""

import numpy as np
import xarray as xr

from leeway.decision.combine import signed_counts
from leeway.decision.measures.observer import is_separable
from leeway.report.prose import Tables, listing, rows


def absent_flags(results: xr.Dataset) -> list[str]:
    absent = results["seed"].values[~results["present"].values]
    if not absent.size:
        return []
    return [f"Seeds {listing(absent)} have no controller: their worlds died out."]


def cell_flags(results: xr.Dataset) -> list[str]:
    """`results` holds only the seeds that have a network."""
    censored = "control outlasted the last lag, so their horizon is a lower bound"
    undecided = (
        "accuracy never reached the threshold, so their decision time is undefined and ranks last"
    )
    separable = (
        "a step fits the choices as well as a curve, so their slope and bias come from the prior"
        " and are no estimates; raise trials, or add weaker coherences"
    )
    return [
        *_counted(results["horizon_censored"], censored),
        *_counted(results["decision_time"].isnull(), undecided),
        *_counted(_separable(results), separable),
    ]


def chaos_flags(results: xr.Dataset, tables: Tables) -> list[str]:
    flags = _counted(
        results["trial_correlation"].isnull(),
        "no trial flipped, or all had one exponent, so their correlation across trials is"
        " undefined",
    )
    exponents = rows(tables["cells"], quantity="ftle")["estimate"]
    if (exponents <= 0).all() or (exponents >= 0).all():
        flags.append(
            f"{'No' if exponents.max() <= 0 else 'Every'} cell is chaotic, so the maps have no"
            " contour."
        )
    if rows(tables["correlations"], across="gains")["seeds"].min() < results.sizes["seed"]:
        flags.append(
            "Where a seed's flips are the same at every gain, its correlation across gains is"
            " undefined and left out."
        )
    if (results["dimension"].isnull() & results["spectrum"].notnull().all("rank")).any():
        flags.append(
            "Some dimensions are undefined because too few exponents were measured; raise"
            " spectrum_size."
        )
    return flags


def _separable(results: xr.Dataset) -> xr.DataArray:
    levels, plus, trials = signed_counts(results)
    fits = np.stack([results[name].values for name in ("slope", "bias", "lapse")], -1)
    holds = np.zeros(results["slope"].shape, bool)
    for at in np.ndindex(holds.shape):
        holds[at] = is_separable(levels, plus[at], trials, fits[at])
    return xr.DataArray(holds, dims=results["slope"].dims)


def _counted(holds: xr.DataArray, what: str) -> list[str]:
    return [f"In {int(holds.sum())} of {holds.size} seeds and cells {what}."] if holds.any() else []
