"""Root mean square differences: of the outputs, and in a perceptron of aligned hidden units."""

from leeway.training.measures.pairs import Distance, Pairs

NEEDS = ["inputs"]


def measure(pairs: Pairs) -> Distance:
    by_layer = pairs.activity_gaps()
    return by_layer[:, -1], by_layer
