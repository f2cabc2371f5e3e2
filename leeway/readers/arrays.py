"""A user's lists, tensors and pandas objects, as numpy arrays."""

from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    """Booleans, numbers, or text as objects. Whatever stood for a missing value becomes NaN."""
    if hasattr(values, "detach"):  # a tensor, on any device; numpy has no bfloat16
        values = values.detach().cpu()
        return (values.double() if values.is_floating_point() else values).numpy()
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(object), np.nan)
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(each) for each in values]
    array = np.asarray(values)
    if array.dtype.kind not in "OSUT":
        return array

    import pandas as pd

    array = array.astype(str if array.dtype.kind == "S" else object).astype(object)
    missing = pd.isna(array)
    array[missing] = np.nan
    array[array == "nan"] = np.nan  # what numpy makes of a NaN among words
    if any(isinstance(each, str) for each in array.flat):
        return array
    return np.array(array.tolist())


def is_missing(array: np.ndarray) -> np.ndarray:
    return np.asarray(array != array)
