"""Correlation. Simulations use it, so it stands apart from the statistics that only tables read."""

import numpy as np


def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pearson's, along the last axis. NaN where either does not vary."""
    varies = (a != a[..., :1]).any(-1) & (b != b[..., :1]).any(-1)
    a, b = a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True)
    return (a * b).sum(-1) / np.where(varies, np.sqrt((a * a).sum(-1) * (b * b).sum(-1)), np.nan)
