"""The distance once units are matched so as to bring the whole networks closest."""

from leeway.training.measures.pairs import Distance, Pairs, after_reordering


def measure(pairs: Pairs) -> Distance:
    return after_reordering(pairs, pairs.best_order)
