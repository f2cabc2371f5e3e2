"""The Euclidean distance between the weights as they are."""

from leeway.training.measures.pairs import Distance, Pairs, euclidean


def measure(pairs: Pairs) -> Distance:
    return euclidean(pairs.squared_gaps("none"))
