"""The height of a barrier. It is apart from the paths, since drawing does without torch."""

import numpy as np


def barrier(curve: np.ndarray) -> np.ndarray:
    """The most that a (..., point) curve rises above the line between its ends."""
    first, last = curve[..., :1], curve[..., -1:]
    line = first + np.linspace(0, 1, curve.shape[-1]) * (last - first)
    return (curve - line)[..., :-1].max(-1)
