"""The distance once each layer's weights are sorted, which forgets the wiring."""

import numpy as np

from leeway.training.measures.pairs import Distance, Pairs, euclidean


def measure(pairs: Pairs) -> Distance:
    gaps = []
    for matrix, _ in pairs.network.layers(pairs.weights.astype(np.float64)):
        ranked = np.sort(matrix.reshape(len(matrix), -1))
        gaps.append([np.square(ranked[a] - ranked[b]).sum() for a, b in pairs.members])
    return euclidean([np.transpose(gaps)])
