"""`aligned` without the freedom to rescale units, over the pair's mean norm."""

import numpy as np

from leeway.training.measures.pairs import Distance, Pairs, euclidean
from leeway.training.metrics import aligned

ALIGNS = True


def measure(pairs: Pairs) -> Distance:
    pairs = pairs.balanced()
    tiny = np.finfo(float).tiny  # two networks of zeros are 0 apart
    whole, by_layer = (
        gaps / np.maximum(norms[pairs.members].mean(1), tiny)
        for gaps, norms in zip(
            aligned.measure(pairs), euclidean(pairs.squared_norms()), strict=True
        )
    )
    return whole, by_layer
