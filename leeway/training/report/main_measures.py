"""The measures by which targets are swept and contrasted."""

from itertools import product

import numpy as np
import xarray as xr

from leeway.stats.leeway_bounds import lesser_side
from leeway.sweeps.measures import LEEWAY, SHARE, Measure, Measured
from leeway.training.report.flags import run_flags
from leeway.training.report.tables import with_run_that


def main_measures(results: xr.Dataset) -> Measured:
    final, sound = results.isel(progress=-1, drop=True), ~results["blew_up"]
    test_loss = final["test_loss"].where(sound, np.inf)
    measures = {"test_loss": Measure(test_loss, "held-out loss", infinite="blown up")}
    if "rounds" in results:
        measures["rounds"] = Measure(results["rounds"].where(sound), "rounds of training")
        measures["converged"] = Measure(results["converged"], "share converged", is_share=True)
    if "accuracy" in results:
        majority = results["majority_accuracy"].item() if "majority_accuracy" in results else None
        measures["accuracy"] = Measure(
            results["accuracy"], "held-out accuracy", limits=SHARE, baseline=majority
        )
    if "distance" in results:
        # Seeds may have been selected from the dataset, which leaves their pairs in it.
        kept = final["first_seed"].isin(final["seed"]) & final["second_seed"].isin(final["seed"])
        final = final.isel(pair=kept.values)
        distances = final["distance"].where(~with_run_that("blew_up", final))
        for metric in results["metric"].values.tolist():
            values = distances.sel(metric=metric, drop=True)
            measures[f"{metric}_distance"] = Measure(values, f"{metric} distance")
    if "leeway" in results:
        measures |= _leeway(results)
    return Measured("Training", measures, {"dropout": 0}, run_flags(results))


def _leeway(results: xr.Dataset) -> dict[str, Measure]:
    lesser = lesser_side(results)
    return {
        f"leeway_from_{difference}_{strength:g}": Measure(
            lesser.sel(difference=difference, strength=strength, drop=True),
            f"leeway from {difference}, strength {strength:g}",
            by_mean=True,
            limits=LEEWAY,
        )
        for difference, strength in product(lesser["difference"].values, lesser["strength"].values)
    }
