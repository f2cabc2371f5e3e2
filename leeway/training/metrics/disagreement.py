"""The share of held-out rows that two networks class differently."""

import numpy as np

from leeway.training.measures.pairs import Distance, Pairs, whole_only

NEEDS = ["inputs"]
NEEDS_CLASSES = True


def measure(pairs: Pairs) -> Distance:
    if not pairs.criterion.has_classes:
        return whole_only(pairs, np.full(len(pairs.members), np.nan))
    guesses = {member: pairs.guesses(member) for member in np.unique(pairs.members)}
    differing = [np.count_nonzero(guesses[a] != guesses[b]) for a, b in pairs.members]
    return whole_only(pairs, np.array(differing) / guesses[pairs.members[0, 0]].size)
