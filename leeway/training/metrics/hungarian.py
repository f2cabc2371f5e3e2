"""The distance once units are matched by their incoming weights, layer by layer."""

from leeway.training.measures.pairs import Distance, Pairs, after_reordering


def measure(pairs: Pairs) -> Distance:
    return after_reordering(pairs, pairs.incoming_order)
