"""The Euclidean distance between the weights as they are."""

from leeway.training.measures import alignment
from leeway.training.measures.pairs import Distance, Pairs, euclidean


def measure(pairs: Pairs) -> Distance:
    return euclidean([alignment.squared_gaps(a, b) for _, a, b in pairs.chunks()])
