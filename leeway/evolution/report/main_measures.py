"""The measures by which worlds are swept and contrasted."""

import xarray as xr

from leeway.evolution.report.flags import world_flags
from leeway.stats.leeway_bounds import lesser_side
from leeway.sweeps.measures import LEEWAY, SHARE, Measure, Measured

_CONTESTS = {
    "adaptation": "reflex",
    "sight": "senses cut",
    "memory": "evolved without memory",
    "plasticity": "plasticity off",
}


def main_measures(results: xr.Dataset) -> Measured:
    """Of format 1, only those whose meaning has not changed."""
    final, survived = results.isel(tick=-1, drop=True), ~results["extinct"]
    measures = {
        "survived": Measure(survived, "share that survive", is_share=True),
        "population": Measure(final["population"], "final population"),
        "generation": Measure(final["generation"].where(survived), "final generation"),
        "leak": Measure(final["leak"].where(survived), "final leak", limits=SHARE),
    }
    if "descendant_share" in results:
        intake = results["intake"].sel(group="descendants", drop=True)
        measures["intake"] = Measure(intake, "descendants' intake", intake.attrs["units"])
        for name, group in _CONTESTS.items():
            share = results["descendant_share"].sel(group=group, drop=True)
            measures[name] = Measure(share, f"share against {group}", limits=SHARE)
    if "leeway" in results:
        for difference in results["difference"].values:
            lesser = lesser_side(results.sel(difference=difference, drop=True))
            name = f"leeway from {difference}"
            measures[name.replace(" ", "_")] = Measure(lesser, name, by_mean=True, limits=LEEWAY)
    return Measured("Evolution", measures, flags=world_flags(results))
