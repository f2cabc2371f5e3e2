"""The measures by which worlds are swept and contrasted."""

import xarray as xr

from leeway.evolution.report.flags import world_flags
from leeway.evolution.report.tables import differences
from leeway.sweeps.measures import Measure, Measured


def main_measures(results: xr.Dataset) -> Measured:
    final, survived = results.isel(tick=-1, drop=True), ~results["extinct"]
    intake, units = results["intake"].to_dataset("group"), results["intake"].attrs["units"]
    effects = differences(results)
    over_founders = intake["descendants"] - intake["founders"]
    measures = {
        "survived": Measure(survived, "share that survive", is_share=True),
        "population": Measure(final["population"], "final population"),
        "generation": Measure(final["generation"].where(survived), "final generation"),
        "leak": Measure(final["leak"].where(survived), "final leak"),
        "intake": Measure(intake["descendants"], "descendants' intake", units),
        "adaptation": Measure(over_founders, "intake less founders'", units),
        "memory": Measure(effects["memory less wiped"], "gain from memory", units),
        "plasticity": Measure(effects["plasticity less off"], "gain from plasticity", units),
    }
    return Measured("Evolution", measures, flags=world_flags(results))
