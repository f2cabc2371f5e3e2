"""The most that the loss rises above the line between its ends, from a to the aligned b."""

import numpy as np
import torch

from leeway.training.measures import alignment
from leeway.training.measures.pairs import Distance, Pairs, whole_only
from leeway.training.models.perceptron import sample_rows

NEEDS = ["inputs", "targets"]
COSTLY = True


def measure(pairs: Pairs) -> Distance:
    rows = sample_rows(len(pairs.inputs))
    inputs, targets = pairs.inputs[rows], pairs.targets[rows]
    along, rises = np.linspace(0, 1, 9)[:, None], []
    for part, a, b in pairs.chunks():
        b = alignment.reordered(b, [units[part] for units in pairs.best_order])
        starts, ends = (
            np.hstack([v.reshape(len(v), -1) for layer in net for v in layer]) for net in (a, b)
        )
        for start, end in zip(starts, ends, strict=True):
            path = torch.from_numpy(start + along * (end - start)).to(inputs.dtype)
            loss = pairs.network.loss(path, inputs, targets).double().numpy()
            rise = loss - (loss[0] + along[:, 0] * (loss[-1] - loss[0]))
            rises.append(rise[:-1].max())
    return whole_only(pairs, rises)
