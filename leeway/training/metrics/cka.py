"""One minus linear CKA, averaged over hidden layers. NaN with fewer than three rows.

A layer that never varies is 0 from another such, and 1 from any other.
"""

import numpy as np
import torch
from torch import Tensor

from leeway.training.measures.pairs import Distance, Pairs
from leeway.training.models.perceptron import sample_rows

NEEDS = ["inputs"]
COSTLY = True
FEWEST_ROWS = 3


def measure(pairs: Pairs) -> Distance:
    inputs = pairs.inputs[sample_rows(len(pairs.inputs))]
    by_layer = np.full((len(pairs.members), len(pairs.network.widths) - 1), np.nan)
    if len(inputs) >= FEWEST_ROWS:
        members = [pairs.network.activity(torch.tensor(w), inputs) for w in pairs.weights]
        for gaps, layer in zip(by_layer.T, zip(*members, strict=True), strict=True):
            # Taking off a row first makes a constant unit exactly 0.
            centred = [(values.double() - values[:1]).mT.contiguous() for values in layer]
            centred = [values - values.mean(1, keepdim=True) for values in centred]
            own = np.array([_overlap(values, values) for values in centred])[pairs.members]
            shared = np.array([_overlap(centred[a], centred[b]) for a, b in pairs.members])
            similar = (own == 0).all(1).astype(float)
            np.divide(shared, np.sqrt(own.prod(1)), out=similar, where=(own > 0).all(1))
            gaps[:] = np.where(np.isfinite(own).all(1), (1 - similar).clip(min=0), np.nan)
    return by_layer[:, :-1].mean(1), by_layer


def _overlap(a: Tensor, b: Tensor) -> float:
    return (a @ b.T).square().sum().item()
