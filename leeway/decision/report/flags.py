"""What a reader should know before trusting a network's numbers."""

import numpy as np
import xarray as xr

from leeway.decision.combine import signed_counts
from leeway.decision.measures.observer import is_separable
from leeway.decision.report.tables import correlation_across_gains
from leeway.report.flags import Flag, flagged
from leeway.report.prose import Tables, rows
from leeway.store.datasets import settings_of

_TIES_A_WEIGHT, _MOST_HASTY = 5, 0.1


def absent_flags(results: xr.Dataset) -> list[Flag]:
    return flagged("died out", ~results["present"], "worlds died out, and left nothing to test")


def cell_flags(results: xr.Dataset) -> list[Flag]:
    """`results` holds only the seeds that have a network."""
    what = "runs chose as a step would, so the slope and bias come from the prior alone"
    flags = flagged("a step", _separable(results), what, "Raise trials, or add weaker coherences.")
    if "horizon" in results:  # format 1 defined these otherwise
        what = "runs still obeyed a pulse at the last lag, so the horizon is a lower bound"
        flags += flagged("horizon censored", results["horizon_censored"].any("pulse"), what)
        what = "runs never got accurate enough to have a decision time, which then ranks last"
        flags += flagged("never decided", results["decision_time"].isnull(), what)
    if "taught_accuracy" in results:
        target = settings_of(results)["target_accuracy"]
        what = f"seeds scored under {target:.0%} in the last exam, and went on to be tested"
        failed = results["taught_accuracy"] < target
        flags += flagged("failed the exam", failed, what, "Raise max_lessons or units.")
    return flags


def trial_flags(results: xr.Dataset) -> list[Flag]:
    what = (
        f"runs had over {_MOST_HASTY:.0%} of trials beyond the bound at the first frame, so"
        " reaction times say little of the evidence"
    )
    flags = flagged("hasty", results["hasty"] > _MOST_HASTY, what)
    if "cued_slope" in results:
        what = "runs showed no clear effect of the evidence, so selectivity is undefined"
        flags += flagged("no selectivity", results["selectivity"].isnull(), what)
    ties, weights = results["trial_count"].sum().item() // 2, results.sizes["frame"]
    if ties < _TIES_A_WEIGHT * weights:
        flags.append(
            f"Each kernel has {weights} weights from {ties} trials, so it is rough; raise trials."
        )
    if "animal" in results.dims and (count := results["animal_rows_left_out"].item()):
        flags.append(f"{count} rows of the animals' table lack a value, and are left out.")
    return flags


def chaos_flags(results: xr.Dataset, tables: Tables) -> list[Flag]:
    what = "runs had no flip, or one exponent in all trials, and so no correlation across trials"
    flags = flagged("no correlation across trials", results["trial_correlation"].isnull(), what)
    what = "correlations across gains are left out, since the flips were the same at every gain"
    unranked = correlation_across_gains(results).isnull()
    flags += flagged("no correlation across gains", unranked, what)
    if "spectrum" in results:
        short = results["dimension"].isnull() & results["spectrum"].notnull().all("rank")
        what = "spectra had too few exponents to give a dimension"
        measured = results["spectrum"].notnull().any(["gain", "rank"]).values
        flags += flagged("no dimension", short.isel(seed=measured), what, "Raise spectrum_size.")
    exponents = rows(tables["cells"], quantity="ftle")["estimate"]
    if (exponents <= 0).all() or (exponents >= 0).all():
        flags.append(
            f"The median exponent is above 0 in {'no' if exponents.max() <= 0 else 'every'} cell,"
            " so the maps have no contour."
        )
    return flags


def _separable(results: xr.Dataset) -> xr.DataArray:
    levels, plus, trials = signed_counts(results)
    fits = np.stack([results[name].values for name in ("slope", "bias", "lapse")], -1)
    holds = np.zeros(results["slope"].shape, bool)
    for at in np.ndindex(holds.shape):
        holds[at] = is_separable(levels, plus[at], trials, fits[at])
    return results["slope"].copy(data=holds)
