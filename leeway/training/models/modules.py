"""From a perceptron's vector of weights to a `torch.nn.Sequential`."""

import numpy as np
import torch
from torch import nn

from leeway.training.models.perceptron import Perceptron


def as_module(network: Perceptron, weights: np.ndarray) -> nn.Sequential:
    """A classifier's module gives logits, and says so in its attribute `classifies`."""
    steps: list[nn.Module] = []
    for matrix, bias in network.layers(torch.tensor(weights)):
        linear = nn.Linear(matrix.shape[1], len(matrix), device="meta")  # draws no random numbers
        linear.weight, linear.bias = nn.Parameter(matrix.clone()), nn.Parameter(bias.clone())
        steps += [linear, nn.ReLU() if network.activation == "relu" else nn.Tanh()]
    module = nn.Sequential(*steps[:-1]).eval()
    vars(module)["classifies"] = network.classifies
    return module
