"""The most that the loss rises above the line between its ends, from a to the aligned b."""

from leeway.training.alignment.barrier import barrier
from leeway.training.measures.pairs import Distance, Pairs, whole_only

NEEDS = ["inputs", "targets"]
ALIGNS = True
COSTLY = True


def measure(pairs: Pairs) -> Distance:
    return whole_only(pairs, barrier(pairs.aligned_path.loss))
