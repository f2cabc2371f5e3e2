"""Ensembles whose distances are known beforehand: the controls of the verdicts on divergence."""

from dataclasses import replace

import numpy as np

from leeway.compute.streams import Stream
from leeway.training.measures.pairs import Pairs

ENSEMBLES = ["shuffled", "moved", "grown"]
_MOVE = 0.25  # of the weights' norm
_GROWTH = 4  # a power of two, which rounds nothing


def built_ensembles(starts: Pairs, trained: np.ndarray, seeds: list[int]) -> list[Pairs]:
    """The same pairs in each of `ENSEMBLES`, from the seeds' starts and one trained network.

    Shuffled, every seed is that network with its units in another order. Moved, each has also
    taken a random step. Grown, each is its own start with larger weights.
    """
    same = np.tile(trained, (len(seeds), 1))
    steps = Stream(seeds, "control").normal(len(trained)).numpy()
    moved = same + _MOVE * np.sqrt(np.square(trained).mean()) * steps
    return [
        replace(starts, weights=same).shuffled(seeds),
        replace(starts, weights=moved).shuffled(seeds),
        replace(starts, weights=_GROWTH * starts.weights),
    ]
