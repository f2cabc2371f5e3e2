"""Counting a world's organisms, and keeping its books."""

import numpy as np

from leeway.compute.controller import LEAK, RATE
from leeway.evolution.engines.batch import Worlds

# name: long name, units
COUNTS = {
    "population": ("population", "1"),
    "leak": ("mean leak", "1"),
    "leak_low": ("10th percentile of the leak", "1"),
    "leak_high": ("90th percentile of the leak", "1"),
    "plasticity": ("mean plasticity gene", "1"),
    "generation": ("mean generation", "1"),
    "plant_cover": ("share of cells with a plant", "1"),
    "energy": ("energy in all organisms", "energy"),
    "eaten": ("energy gained from plants so far", "energy"),
    "poisoned": ("energy lost to poison so far", "energy"),
    "spent": ("energy spent or lost at death so far", "energy"),
    "births": ("births so far", "1"),
    "refused": ("births refused so far for want of a slot", "1"),
}


def census(worlds: Worlds) -> np.ndarray:
    """(world, count), in the order of COUNTS. Means over an extinct world are NaN."""
    totals = [worlds[name].sum(1).cpu().numpy() for name in list(COUNTS)[7:]]
    cover = (worlds["plant"] > 0).cpu().numpy().mean(1)
    traits = worlds["genome"][..., [LEAK, RATE]].double().cpu().numpy()
    rows = []
    for alive, own, generation in zip(
        worlds.alive.cpu().numpy(), traits, worlds["generation"].cpu().numpy(), strict=True
    ):
        leak, rate = own[alive].T
        means = (
            [*spread_of(leak), rate.mean(), generation[alive].mean()]
            if alive.any()
            else [np.nan] * 5
        )
        rows.append([alive.sum(), *means])
    return np.column_stack([rows, cover, *totals])


def spread_of(values: np.ndarray) -> list[float]:
    return [values.mean(), *np.quantile(values, [0.1, 0.9])]
