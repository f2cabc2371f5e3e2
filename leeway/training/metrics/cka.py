"""One minus linear CKA, averaged over hidden layers. NaN without any, or under three rows."""

import numpy as np

from leeway.training.alignment.inputs import count_rows
from leeway.training.measures.pairs import Distance, Pairs, whole_only

NEEDS = ["inputs"]
COSTLY = True
FEWEST_ROWS = 3


def measure(pairs: Pairs) -> Distance:
    whole, by_layer = whole_only(pairs, np.full(len(pairs.members), np.nan))
    if count_rows(pairs.inputs) >= FEWEST_ROWS and (hidden := pairs.cka_gaps()).size:
        whole = hidden.mean(1)
        if hidden.shape[1] == pairs.layer_count - 1:  # a chain, with each after its own layer
            by_layer[:, :-1] = hidden
    return whole, by_layer
