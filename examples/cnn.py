"""A small convolutional network with batch norm, and images for it that need no download."""

import numpy as np
from torch import nn

SIDE, SHAPES = 10, 6


def images() -> tuple[np.ndarray, np.ndarray]:
    """Each shows one of a few 4 by 4 patterns, somewhere in noise."""
    rng = np.random.default_rng(0)
    patterns, labels = rng.choice([-1, 1], (SHAPES, 4, 4)), rng.integers(SHAPES, size=1280)
    pixels = rng.normal(0, 0.5, (len(labels), 1, SIDE, SIDE))
    for image, label, (top, left) in zip(
        pixels, labels, rng.integers(SIDE - 3, size=(len(labels), 2)), strict=True
    ):
        image[0, top : top + 4, left : left + 4] += patterns[label]
    return pixels, labels


def network(width: int = 8) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, width, 3, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(),
        nn.Conv2d(width, width, 3, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(),
        nn.MaxPool2d(SIDE - 4),
        nn.Flatten(),
        nn.Linear(width, SHAPES),
    )
