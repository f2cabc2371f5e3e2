"""The multilayer perceptron, defined once, on flat vectors of weights."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from leeway.streams import normal
from leeway.training.settings import Activation, Architecture
from leeway.training.targets import Data

Array = TypeVar("Array", Tensor, np.ndarray)


@dataclass(frozen=True)
class Perceptron:
    """The shape of a network.

    Its weights travel as one vector: each layer's (output, input) matrix and then its bias, as
    `torch.nn.utils.parameters_to_vector` orders them. Any leading dimensions are members.
    """

    widths: tuple[int, ...]
    activation: Activation = "relu"
    mesh: bool = False

    @classmethod
    def for_data(cls, data: Data, architecture: Architecture) -> Self:
        widths = (data.inputs.shape[1], *architecture.hidden, data.outputs.shape[1])
        return cls(widths, architecture.activation, architecture.mesh)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"widths": tuple(fields["widths"])})

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    def rows_at_once(self, device: torch.device) -> int:
        """How many rows to evaluate together: what a CPU's cache holds, or a GPU's memory."""
        return max(64, (2**26 if device.type == "cuda" else 2**17) // sum(self.widths))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]

    @property
    def layer_sizes(self) -> list[int]:
        return [(inputs + 1) * outputs for inputs, outputs in pairwise(self.widths)]

    @property
    def size(self) -> int:
        return sum(self.layer_sizes)

    def layers(self, weights: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's matrix and bias."""
        layers, start = [], 0
        for inputs, outputs in pairwise(self.widths):
            middle = start + inputs * outputs
            matrix = weights[..., start:middle].reshape((*weights.shape[:-1], outputs, inputs))
            start = middle + outputs
            layers.append((matrix, weights[..., middle:start]))
        return layers

    def activity(
        self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor] = ()
    ) -> list[Tensor]:
        """Each layer's (..., row, unit) values. `dropout` multiplies those of the hidden layers."""
        activate = torch.relu if self.activation == "relu" else torch.tanh
        # Rows run along memory, which vectorises even a layer of five units.
        values = [inputs.mT]
        for depth, (matrix, bias) in enumerate(self.layers(weights)):
            total = matrix @ values[-1] + bias[..., None]
            if depth < len(self.hidden):
                total = activate(total) * dropout[depth].mT if dropout else activate(total)
            values.append(total)
        return [layer.mT for layer in values[1:]]

    def outputs(self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        return self.activity(weights, inputs, dropout)[-1]

    def loss(
        self, weights: Tensor, inputs: Tensor, targets: Tensor, dropout: Sequence[Tensor] = ()
    ) -> Tensor:
        return (self.outputs(weights, inputs, dropout) - targets).square().mean((-2, -1))

    def wiring(self) -> Tensor:
        """1 for each weight that exists, and 0 for those that a mesh leaves out."""
        wiring = torch.ones(self.size, dtype=torch.float32)
        for matrix, _ in self.layers(wiring)[1:-1] if self.mesh else []:
            outputs, inputs = matrix.shape
            left = torch.arange(outputs)[:, None] * inputs // outputs
            matrix *= (torch.arange(inputs) - left) % inputs < 2
        return wiring

    def initial_weights(self, keys: Tensor, he: bool) -> Tensor:
        """(key, weight) starting weights, with biases at 0."""
        scale = self.wiring()
        for matrix, bias in self.layers(scale):
            bias.zero_()
            if he:
                matrix *= (2 / matrix.sum(1, keepdim=True)).sqrt()
        # Drawn on the CPU, so that a GPU starts from the very same bits.
        draws = normal(keys.cpu(), torch.zeros(len(keys), dtype=torch.int64), self.size)
        return (draws * scale).to(keys.device)
