"""What a reader should know before trusting a network's numbers."""

import numpy as np
import xarray as xr

from leeway.decision.combine import signed_counts
from leeway.decision.measures.observer import is_separable
from leeway.report.prose import Tables, listing, readable, rows
from leeway.store.datasets import settings_of

_TIES_A_WEIGHT, _MOST_HASTY = 5, 0.1


def absent_flags(results: xr.Dataset) -> list[str]:
    absent = results["seed"].values[~results["present"].values]
    if not absent.size:
        return []
    return [f"Seeds {listing(absent)} are not tested: their worlds died out."]


def cell_flags(results: xr.Dataset) -> list[str]:
    """`results` holds only the seeds that have a network."""
    censored = "a pulse's control outlasted the last lag, so their horizon is a lower bound"
    undecided = (
        "accuracy never reached the threshold, so their decision time is undefined and ranks last"
    )
    separable = (
        "a step fits the choices as well as a curve, so their slope and bias come from the prior"
        " and are no estimates; raise trials, or add weaker coherences"
    )
    flags = _counted(_separable(results), separable)
    if "horizon" in results:  # format 1 defined these otherwise
        flags += _counted(results["horizon_censored"].any("pulse"), censored)
        flags += _counted(results["decision_time"].isnull(), undecided)
    if "taught_accuracy" in results:
        target = settings_of(results)["target_accuracy"]
        if len(failed := results["seed"].values[results["taught_accuracy"].values < target]):
            flags.append(
                f"Seeds {listing(failed)} were right on under {target:.0%} of trials in their last"
                " exam, and are tested as they are; raise max_lessons or units."
            )
    return flags


def trial_flags(results: xr.Dataset) -> list[str]:
    flags, ties, weights = [], results["trial_count"].sum().item() // 2, results.sizes["frame"]
    if ties < _TIES_A_WEIGHT * weights:
        flags.append(
            f"Each kernel has {weights} weights from {ties} trials, so it is rough; raise trials."
        )
    hasty = (
        f"over {_MOST_HASTY:.0%} of trials are beyond the bound at the first frame, so their"
        " reaction times say little of the evidence"
    )
    flags += _counted(results["hasty"] > _MOST_HASTY, hasty)
    if "animal" in results.dims and (count := results["animal_rows_left_out"].item()):
        flags.append(f"{count} rows of the animals' table lack a value, and are left out.")
    if "cued_slope" in results:
        unclear = "the evidence has no clear effect, so their selectivity is undefined"
        flags += _counted(results["selectivity"].isnull(), unclear)
    return flags


def chaos_flags(results: xr.Dataset, tables: Tables) -> list[str]:
    flags = _counted(
        results["trial_correlation"].isnull(),
        "no trial flipped, or all had one exponent, so their correlation across trials is"
        " undefined",
    )
    exponents = rows(tables["cells"], quantity="ftle")["estimate"]
    if (exponents <= 0).all() or (exponents >= 0).all():
        flags.append(
            f"The median exponent is above 0 in {'no' if exponents.max() <= 0 else 'every'} cell,"
            " so the maps have no contour."
        )
    if rows(tables["correlations"], across="gains")["seeds"].min() < results.sizes["seed"]:
        flags.append(
            "Where a seed's flips are the same at every gain, its correlation across gains is"
            " undefined and left out."
        )
    if (
        "spectrum" in results
        and (results["dimension"].isnull() & results["spectrum"].notnull().all("rank")).any()
    ):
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
    return results["slope"].copy(data=holds)


def _counted(holds: xr.DataArray, what: str) -> list[str]:
    """`holds` is over seed, gain and noise."""
    if not holds.any():
        return []

    def named(dim: str) -> str:
        values = holds[dim].values[holds.any({*holds.dims} - {dim})]
        every = len(values) == holds.sizes[dim] > 1
        return f"every {dim}" if every else f"{dim} {listing(map(readable, values.tolist()), 6)}"

    places = "; ".join(map(named, ["seed", "gain", "noise"]))
    return [f"In {int(holds.sum())} of {holds.size} seeds and cells {what} ({places})."]
