"""What a reader should know before trusting a target's numbers."""

import xarray as xr

from leeway.report.prose import listing

_NEAR_ENOUGH = 0.2


def run_flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "are stuck above twice the median loss": results["stuck"],
        "reached max_rounds without converging": ~results["converged"] & ~results["blew_up"],
        "blew up, so some of their measures are undefined or meaningless": results["blew_up"],
    }
    flags = [
        f"At dropout {dropout:g}, {len(seeds)} of {results.sizes['seed']} runs {what} (seeds"
        f" {listing(seeds)})."
        for what, holds in kinds.items()
        for dropout in results["dropout"].values
        if len(seeds := results["seed"].values[holds.sel(dropout=dropout).values])
    ]
    if results.get("rows_left_out", 0):
        flags.append(
            f"{results['rows_left_out'].item()} rows were left out for a gap in time, or in a"
            " column that is used."
        )
    return flags


def comparison_flags(results: xr.Dataset) -> list[str]:
    flags = []
    if results.sizes["seed"] == 1:
        flags.append(
            "One seed has no pairs, so distances between seeds and all intervals are undefined."
        )
    elif "cka" in results["metric"] and results["distance"].sel(metric="cka").isnull().all():
        flags.append("CKA is undefined: it needs at least three held-out rows.")
    for share in results.get("taught_share", []):
        strength = share["strength"].item()
        if not share:
            flags.append(f"The double pass was not run at strength {strength:g}: too few rows.")
        elif abs(share / strength - 1) > _NEAR_ENOUGH:
            flags.append(f"At strength {strength:g}, whole repeats make {share:.1%} of the rows.")
    if results.sizes["seed"] > results.sizes["merge"] + 1:
        flags.append(f"Behaviours are counted among the first {results.sizes['merge'] + 1} seeds.")
    return flags
