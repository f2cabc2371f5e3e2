"""The job that turns a target's rows into the dataset that later jobs read."""

import numpy as np
import xarray as xr

from leeway.store.datasets import quantity
from leeway.training.targets.kind import Source


def prepare(source: Source) -> xr.Dataset:
    """Split the rows, and standardise the chosen columns on the training rows."""
    rows = source.build()
    holds_out = rows.held_out is not None
    train, test = [slice(None)] * 2 if rows.held_out is None else [~rows.held_out, rows.held_out]
    data = xr.Dataset(attrs={"form": rows.form, "holds_out": int(holds_out), **rows.attributes})
    for index, (role, values) in enumerate({"input": rows.inputs, "output": rows.outputs}.items()):
        centre, spread = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if np.any(rows.standardise[index]):
            centre = np.where(rows.standardise[index], values[train].mean(0), 0)
            varies = np.ptp(values[train], axis=0) > 0
            spread = np.where(rows.standardise[index] & varies, values[train].std(0), 1)
            values = (values - centre) / spread
        scaled = values.astype(np.float32, copy=False)
        numbered = [f"{role} {k + 1}" for k in range(values.shape[1])]
        labels = rows.names[index] or numbered
        data.coords[role] = quantity(role, np.array(labels, str), role)
        data[f"{role}s"] = quantity(f"row {role}", scaled[train], f"training {role}s")
        data[f"test_{role}s"] = quantity(f"test_row {role}", scaled[test], f"held-out {role}s")
        data[f"{role}_centre"] = quantity(role, centre, f"subtracted from each {role}")
        data[f"{role}_spread"] = quantity(role, spread, f"each {role} is then divided by this")
    if rows.left_out is not None:
        data["rows_left_out"] = quantity("", rows.left_out, "rows left out for a gap")
    return data
