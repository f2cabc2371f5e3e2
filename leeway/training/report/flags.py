"""What a reader should know before trusting a target's numbers."""

from typing import Any

import xarray as xr

from leeway.report.flags import Flag, flagged
from leeway.report.prose import listing
from leeway.store.datasets import settings_of

_NEAR_ENOUGH = 0.2
_MOSTLY_PERMUTABLE = 0.9
_NEEDS = {
    "cka": "CKA is undefined: it needs a hidden layer, and at least three held-out rows.",
    "disagreement": "Disagreement is undefined: it needs classes.",
    "error_barrier": "The error barrier is undefined: it needs classes.",
}


def run_flags(results: xr.Dataset) -> list[Flag]:
    settings = settings_of(results)
    own_code = [settings[key] for key in ("model", "loss", "schedule") if _is_own(settings, key)]
    blown = f"of {listing(own_code)} blew up," if own_code else "blew up,"
    flags = flagged("stuck", results["stuck"], "runs ended stuck above twice the median loss")
    what = f"runs {blown} which leaves some measures undefined or meaningless"
    flags += flagged("blew up", results["blew_up"], what)
    if "converged" in results:
        stopped = ~results["converged"] & ~results["blew_up"]
        flags += flagged("not converged", stopped, "runs reached max_rounds without converging")
    if settings.get("kind") == "checkpoints" and results["blew_up"].any():
        seeds = results["seed"].values[results["blew_up"].any("dropout").values]
        flags.append(f"The loss is not finite for {listing(settings['paths'][s] for s in seeds)}.")
    if results.get("rows_left_out", 0):
        flags.append(
            f"{results['rows_left_out'].item()} rows were left out for a gap in time, or in a"
            " column that is used."
        )
    return flags


def _is_own(settings: dict[str, Any], key: str) -> bool:
    value = settings.get(key)
    return bool(value) and (key == "model" or ":" in str(value))


def _start_alike(results: xr.Dataset) -> bool:
    on_weights = results["metric"].isin(["raw", "aligned", "relative"])
    starts = results["distance"].isel(metric=on_weights.values, progress=0)
    return bool("rounds" in results and starts.size and (starts == 0).all())


def comparison_flags(results: xr.Dataset) -> list[str]:
    flags = []
    if results.sizes["seed"] == 1:
        flags.append(
            "One seed has no pairs, so distances between seeds and all intervals are undefined."
        )
    else:
        undefined = results["distance"].isnull().all(["dropout", "pair", "progress"])
        flags += [_NEEDS[name] for name in results["metric"].values[undefined] if name in _NEEDS]
    if (model := settings_of(results).get("model")) and _start_alike(results):
        flags.append(
            f"All seeds of {model} start alike, so the start can explain"
            " nothing. Unless that is meant, let it set no seed of its own."
        )
    if (share := float(results.get("permutable_share", 1))) < _MOSTLY_PERMUTABLE:
        flags.append(
            f"Only {share:.1%} of the weights can be permuted, so aligning leaves the rest."
        )
    for taught in results.get("taught_share", []):
        share, strength = taught.item(), taught["strength"].item()
        if not share:
            flags.append(
                f"The double pass was not run at strength {strength:g}: there are too few rows, or"
                " under your loss the outputs do not estimate the targets."
            )
        elif abs(share / strength - 1) > _NEAR_ENOUGH:
            flags.append(f"At strength {strength:g}, whole repeats make {share:.1%} of the rows.")
    if results.sizes["seed"] > results.sizes["merge"] + 1:
        flags.append(f"Behaviours are counted among the first {results.sizes['merge'] + 1} seeds.")
    return flags
