"""The distance once units are matched so as to bring the whole networks closest."""

from leeway.training.measures.pairs import Distance, Pairs, euclidean

ALIGNS = True


def measure(pairs: Pairs) -> Distance:
    return euclidean(pairs.squared_gaps("best"))
