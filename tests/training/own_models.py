"""Small models and data, as a user would write them."""

import random

import numpy as np
import torch
from torch import nn
from torch.utils.data import Subset

from leeway.training.targets.rows import fixed_shuffle, last_fifth


def images():
    """The class is the brightest of three columns."""
    x = np.random.default_rng(0).normal(size=(81, 1, 4, 3))
    return x, x.sum((1, 2)).argmax(1)


def split_images():
    """With the rows held out that Leeway would hold out, as checkpoints need."""
    x, y = images()
    held_out = last_fifth(fixed_shuffle(len(x)))
    return x[~held_out], y[~held_out], x[held_out], y[held_out]


def cnn(width=4, dropout=0.25):
    return nn.Sequential(
        *(nn.Conv2d(1, width, (4, 1)), nn.BatchNorm2d(width), nn.ReLU()),
        *(nn.Dropout(dropout), nn.Flatten(), nn.Linear(3 * width, 3)),
    )


def tokens():
    """Each position's class is the token before it."""
    x = np.random.default_rng(0).integers(4, size=(250, 5))
    return x, np.column_stack([np.full(250, -100), x[:, :-1]])


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.out = nn.Embedding(4, 6), nn.LazyLinear(4)
        self.gru = nn.GRU(6, 8, batch_first=True)

    def forward(self, x):
        states, last = self.gru(self.embedding(x))
        return self.out(states), last


class Noisy(torch.utils.data.Dataset):
    """It is augmented from all three generators."""

    def __init__(self):
        self.x, self.y = images()

    def __len__(self):
        return len(self.x)

    def __getitem__(self, row):
        noise = torch.randn(1, 4, 3) + np.random.normal() + random.random()  # noqa: NPY002
        return torch.tensor(self.x[row]).float() + 0.1 * noise, 10 * int(self.y[row])


def split_noisy():
    held_out = last_fifth(fixed_shuffle(len(Noisy())))
    return [Subset(Noisy(), np.flatnonzero(rows).tolist()) for rows in (~held_out, held_out)]


CNN = {"kind": "function", "call": images, "model": cnn, "loss": "cross_entropy"}
SGD = {"name": "SGD", "momentum": 0.9, "weight_decay": 0.01}
BRIEF = {"rounds": 4, "batch_size": 16, "learning_rate": 0.05, "seeds": 2, "masks": 0}
