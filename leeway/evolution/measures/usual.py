"""What organisms usually sense and hold in mind, from readings of a world as it lives."""

from collections.abc import Iterator
from itertools import count
from math import gcd

import numpy as np

from leeway.compute.controller import SENSES
from leeway.evolution.engines.batch import Worlds

_READINGS = 60


def readings(worlds: Worlds, ticks: int) -> Iterator[np.ndarray]:
    """Advances the worlds. Now and then yields which (world, slot) thought on the last tick."""
    # Readings must fall on day and night alike.
    gap = next(n for n in count(-(-ticks // _READINGS)) if gcd(n, worlds.laws.sight_ticks) == 1)
    for start in range(0, ticks, gap):
        worlds.advance(min(gap, ticks - start))
        yield (worlds.alive & (worlds["age"] > 0)).cpu().numpy()


def usual_senses(worlds: Worlds, ticks: int) -> np.ndarray:
    """(world, sense) means over all who live in the next ticks. NaN where nobody does."""
    sums, counts = np.zeros((len(worlds), SENSES)), np.zeros((len(worlds), 1))
    for thought in readings(worlds, ticks):
        sums += worlds["senses"].cpu().numpy().sum(1, float, where=thought[..., None])
        counts += thought.sum(1, keepdims=True)
    return sums / np.where(counts, counts, np.nan)
