"""Which seeds are compared with which."""

import numpy as np


def pairs_of(count: int, partners: int) -> np.ndarray:
    """(pair, 2) indices: all pairs, or a sample in which everyone has `partners` partners."""
    if count - 1 <= partners:
        return np.column_stack(np.triu_indices(count, 1))
    first = np.repeat(np.arange(count), partners // 2)
    second = (first + np.tile(np.arange(partners // 2) + 1, count)) % count
    return np.sort(np.column_stack([first, second]), 1)


def default_partners(seeds: int) -> int:
    """As many pairs as 65 seeds have in all, or 30 partners each, so that time grows linearly."""
    return max(30, 2 * (65 * 32 // seeds))
