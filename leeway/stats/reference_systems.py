"""Systems whose leeway is known, put through the double pass as the networks are."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from leeway.stats.double_pass import DIFFERENCES, count_passes

# From each trial's reason, its starting state and its noise, both N(0, 1), to whether it chose +.
System = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_NUDGE = 1e-6
_REASON = 3  # in standard deviations of what a comparator adds to it


def _chaotic_comparator(reason: np.ndarray, start: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """It has no noise, but stirs its start by the logistic map, which doubles a gap each step."""
    state = np.sin(np.pi / 2 * ndtr(start)) ** 2
    for _ in range(40):
        state = 4 * state * (1 - state)
    return _REASON * reason + ndtri(2 / np.pi * np.arcsin(np.sqrt(state))) > 0


def _lapsing_thermostat(reason: np.ndarray, start: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """It tosses a coin on a third of its trials, whatever the reason."""
    return np.where(abs(noise) > ndtri(5 / 6), noise > 0, reason > 0.5)


SYSTEMS: dict[str, System] = {
    "coin": lambda reason, start, noise: noise > 0,
    "biased coin": lambda reason, start, noise: noise < ndtri(0.8),
    "thermostat": lambda reason, start, noise: reason > 0.5,
    "lapsing thermostat": _lapsing_thermostat,
    "boulder": lambda reason, start, noise: np.zeros_like(noise, bool),
    "noisy comparator": lambda reason, start, noise: _REASON * reason + noise > 0,
    "chaotic comparator": _chaotic_comparator,
}
HAS_LEEWAY = {"nudge": "chaotic comparator", "noise": "noisy comparator"}  # and no other has


def reference_passes(seeds: int, pairs: int, draw: int = 0) -> xr.Dataset:
    """Every system's double pass, with so many seeds, and pairs for each seed and reason."""
    start, nudge, noise, fresh = np.random.default_rng(draw).normal(size=(4, seeds, 3 * pairs))
    reason = np.broadcast_to(np.tile([-1, 0, 1], pairs), start.shape)
    copies = {"nudge": (start + _NUDGE * nudge, noise), "noise": (start, fresh)}
    first = np.array([[system(reason, start, noise)] for system in SYSTEMS.values()])
    second = np.array(
        [[system(reason, *copies[each]) for each in DIFFERENCES] for system in SYSTEMS.values()]
    )
    return xr.Dataset(
        count_passes(reason, first, second).variables("system difference seed"),
        {"system": list(SYSTEMS), "difference": DIFFERENCES},
    )
