"""Reaction times by coherence, for right and wrong choices. Networks and animals share this."""

import numpy as np

OUTCOMES = ["right", "wrong"]


def mean_times(
    level: np.ndarray, levels: int, right: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(..., level, outcome) mean times, and how many trials each is over.

    `level` is each trial's index among the coherences. A time of NaN is left out.
    """
    counts, sums = np.zeros((2, *times.shape[:-1], levels, len(OUTCOMES)))
    for at, outcome in np.ndindex(levels, len(OUTCOMES)):
        among = (level == at) & (right != bool(outcome)) & ~np.isnan(times)
        counts[..., at, outcome] = among.sum(-1)
        sums[..., at, outcome] = np.where(among, times, 0).sum(-1)
    return sums / np.where(counts, counts, np.nan), counts.astype(int)
