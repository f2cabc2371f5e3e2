"""The rows that networks learn from, as the dataset that later jobs read."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import xarray as xr

from leeway.kernels.arithmetic import random_word
from leeway.results import quantity

Form = Literal["values", "series", "classes", "rings"]
HELD_OUT_SHARE = 0.2


def data_set(
    inputs: np.ndarray,
    outputs: np.ndarray,
    held_out: np.ndarray | None,
    form: Form = "values",
    names: tuple[Sequence[str], Sequence[str]] | None = None,
    standardise: tuple[np.ndarray | bool, np.ndarray | bool] = (False, False),
) -> xr.Dataset:
    """Split (row, column) arrays, and standardise the chosen columns on the training rows.

    With `held_out` None, networks are tested on the rows that they train on.
    """
    train, test = (slice(None), slice(None)) if held_out is None else (~held_out, held_out)
    data = xr.Dataset(attrs={"form": form, "holds_out": int(held_out is not None)})
    for index, (role, values) in enumerate({"input": inputs, "output": outputs}.items()):
        centre = np.where(standardise[index], values[train].mean(0), 0)
        varies = np.ptp(values[train], axis=0) > 0
        spread = np.where(standardise[index] & varies, values[train].std(0), 1)
        scaled = ((values - centre) / spread).astype(np.float32)
        labels = names[index] if names else [f"{role} {k + 1}" for k in range(values.shape[1])]
        data.coords[role] = quantity(role, np.array(labels, str), role)
        data[f"{role}s"] = quantity(f"row {role}", scaled[train], f"training {role}s")
        data[f"test_{role}s"] = quantity(f"test_row {role}", scaled[test], f"held-out {role}s")
        data[f"{role}_centre"] = quantity(role, centre, f"subtracted from each {role}")
        data[f"{role}_spread"] = quantity(role, spread, f"each {role} is then divided by this")
    return data


def fixed_shuffle(count: int) -> np.ndarray:
    """The one order in which rows or groups are held out, whatever the seed."""
    return np.argsort(random_word(0, 1, np.arange(count, dtype=np.uint64)))


def last_fifth(order: np.ndarray) -> np.ndarray:
    """A mask of the rows that come last in an order."""
    held_out = np.zeros(len(order), bool)
    held_out[order[-max(1, round(HELD_OUT_SHARE * len(order))) :]] = True
    return held_out
