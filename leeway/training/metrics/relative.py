"""`aligned` without the freedom to rescale units, over the pair's mean norm."""

from dataclasses import replace

import numpy as np

from leeway.training.measures.pairs import Distance, Pairs, euclidean
from leeway.training.measures.rescaling import balanced
from leeway.training.metrics import aligned


def measure(pairs: Pairs) -> Distance:
    if pairs.network.scale_free:
        pairs = replace(pairs, weights=balanced(pairs.network, pairs.weights))
    layers = pairs.network.layers(pairs.weights.astype(np.float64))
    squares = np.stack([np.square(m).sum((1, 2)) + np.square(b).sum(1) for m, b in layers], 1)
    tiny = np.finfo(float).tiny  # two networks of zeros are 0 apart
    whole, by_layer = (
        gaps / np.maximum(norms[pairs.members].mean(1), tiny)
        for gaps, norms in zip(aligned.measure(pairs), euclidean([squares]), strict=True)
    )
    return whole, by_layer
