"""Ensembles whose distances are known beforehand: the controls of the verdicts on divergence."""

from collections.abc import Iterator

import numpy as np

from leeway.compute.streams import Stream
from leeway.training.measures.pair_maker import PairMaker
from leeway.training.measures.pairs import Pairs

ENSEMBLES = ["shuffled", "moved", "halved"]
_MOVE = 0.25  # of the weights' norm


def built_ensembles(
    maker: PairMaker,
    starts: np.ndarray,
    trained: np.ndarray,
    seeds: np.ndarray,
    members: np.ndarray,
) -> Iterator[Pairs]:
    """The same pairs in each of `ENSEMBLES`, from the seeds' starts and one trained network.

    Shuffled, every seed is that network with its units in another order. Moved, each has also
    taken a random step. Halved, each is its own start with weights of half the size.
    """
    count, listed = maker.learner.network.parameter_count, seeds.tolist()
    same = np.tile(trained, (len(seeds), 1))
    yield maker(same, members).shuffled(listed)
    moved, size = same.copy(), np.sqrt(np.square(trained[:count], dtype=float).mean())
    moved[:, :count] += _MOVE * size * Stream(listed, "control").normal(count).numpy()
    yield maker(moved, members).shuffled(listed)
    halved = starts.copy()
    halved[:, :count] /= 2
    yield maker(halved, members)
