"""Removing ReLU's freedom to scale a unit's inputs up and its outputs down."""

from itertools import pairwise

import numpy as np

from leeway.training.models.perceptron import Perceptron


def balanced(network: Perceptron, weights: np.ndarray) -> np.ndarray:
    """The (member, weight) networks with the same functions and the least norm.

    There each unit's incoming and outgoing weights have equal length. A unit that lacks either
    does nothing, and becomes all zeros.
    """
    weights = weights.astype(np.float64)
    layers = network.layers(weights)
    going = np.ones(len(weights), bool)
    for _ in range(500):
        changed = np.zeros_like(going)
        for (incoming, bias), (outgoing, _) in pairwise(layers):
            into = np.einsum("mui,mui->mu", incoming, incoming) + bias * bias
            out_of = np.einsum("mou,mou->mu", outgoing, outgoing)
            used = (into > 0) & (out_of > 0)
            ratio = np.divide(out_of, into, out=np.ones_like(into), where=used & going[:, None])
            scale = ratio**0.25
            incoming *= (used * scale)[:, :, None]
            bias *= used * scale
            outgoing *= (used / scale)[:, None, :]
            changed |= ((np.abs(scale - 1) > 1e-9) | (~used & (into + out_of > 0))).any(1)
        going &= changed
        if not going.any():
            break
    return weights
