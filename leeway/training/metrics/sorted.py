"""The distance once each layer's weights are sorted, which forgets the wiring."""

import numpy as np

from leeway.training.measures.pairs import Distance, Pairs, euclidean


def measure(pairs: Pairs) -> Distance:
    squares = np.zeros((len(pairs.members), pairs.layer_count))
    for layer, weights in pairs.matrices():
        ranked = np.sort(weights).astype(np.float64)
        squares[:, layer] += [np.square(ranked[a] - ranked[b]).sum() for a, b in pairs.members]
    return euclidean(squares)
