"""What a reader should know before trusting a contrast's numbers."""

import numpy as np
import pandas as pd

from leeway.report.flags import Flag, flagged
from leeway.sweeps.contrast import Contrast


def left_out_flags(found: Contrast, seeds: np.ndarray) -> list[Flag]:
    """`seeds` are those that the two entries share."""
    flags: list[Flag] = []
    for name, measure in found.measures.items():
        own, axes = found.rows_of(name), found.axes_of(name)
        runs = own.merge(pd.DataFrame({"seed": seeds}), how="cross").set_index([*axes, "seed"])
        lacking = pd.Series(np.isnan(found.differences[own.index]).ravel(), runs.index)
        what = f"runs are left out of the difference in {measure.name}"
        flags += flagged(f"left out of {name}", lacking.to_xarray(), what)
    if flags:
        flags.append(
            "A difference is over the seeds in which both entries have a finite value, so it says"
            " nothing of seeds that died out, blew up or never decided."
        )
    return flags
