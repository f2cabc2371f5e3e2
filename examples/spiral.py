"""A target and a metric of one's own."""

import numpy as np
from torch import Tensor, nn


def make() -> tuple[np.ndarray, np.ndarray]:
    """From a point on a spiral to how far along it lies."""
    along = np.linspace(0, 1, 2000)
    angle = 4 * np.pi * along
    return along[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), along


def widest_gap(a: nn.Sequential, b: nn.Sequential, inputs: Tensor) -> float:
    """The most that two networks disagree on any held-out row."""
    return (a(inputs) - b(inputs)).abs().max().item()
