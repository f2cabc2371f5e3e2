"""The double pass of a user's own trials."""

import numpy as np
from numpy.typing import ArrayLike

from leeway.errors import LeewayError
from leeway.readers.arrays import as_array, is_missing
from leeway.stats.double_pass import DoublePass, count_passes


def double_pass(reason: ArrayLike, first: ArrayLike, second: ArrayLike) -> DoublePass:
    """Leeway, from each trial's reason of -1, 0 or 1, and whether each of two copies chose +."""
    reasons = _trials("reason", reason, [-1, 0, 1], "-1, 0 or 1")
    copies = [
        _trials(name, choices, [0, 1], "true or false; pass choice > 0, or choice == 'right'")
        for name, choices in (("first", first), ("second", second))
    ]
    if len({len(each) for each in (reasons, *copies)}) > 1:
        raise LeewayError(
            "reason, first and second need one value for each trial, but have "
            f"{len(reasons)}, {len(copies[0])} and {len(copies[1])}."
        )
    for each in -1, 0, 1:
        if each not in reasons:
            raise LeewayError(f"No trial has reason {each}. The double pass needs -1, 0 and 1.")
    return count_passes(reasons, copies[0] > 0, copies[1] > 0)


def _trials(name: str, given: ArrayLike, allowed: list[int], in_words: str) -> np.ndarray:
    try:
        values = as_array(given)
    except ValueError as error:
        raise LeewayError(f"{name} must be a list with one value a trial: {error}") from error
    if values.ndim != 1:
        raise LeewayError(f"{name} must have one value a trial, but has shape {values.shape}.")
    if is_missing(values).any():
        raise LeewayError(f"{name} has missing values; leave those trials out.")
    if others := set(values.tolist()) - set(allowed):
        raise LeewayError(f"{name} holds {min(map(repr, others))}, but should be {in_words}.")
    return values.astype(int)
