"""As `barrier`, in the share of held-out rows that are classed wrongly."""

from leeway.training.alignment.barrier import barrier
from leeway.training.measures.pairs import Distance, Pairs, whole_only

NEEDS = ["inputs", "targets"]
NEEDS_CLASSES = True
ALIGNS = True
COSTLY = True


def measure(pairs: Pairs) -> Distance:
    return whole_only(pairs, barrier(pairs.aligned_path.error))
