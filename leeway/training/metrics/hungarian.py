"""The distance once units are matched by their incoming weights, layer by layer."""

from leeway.training.measures.pairs import Distance, Pairs, euclidean

ALIGNS = True


def measure(pairs: Pairs) -> Distance:
    return euclidean(pairs.squared_gaps("incoming"))
