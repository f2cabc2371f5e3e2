"""The multilayer perceptron, defined once, on flat vectors of weights."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from leeway.compute.streams import CPU, Stream, normal
from leeway.training.settings import Activation

Array = TypeVar("Array", Tensor, np.ndarray)
SAMPLED_ROWS = 1024


def sample_rows(count: int, most: int = SAMPLED_ROWS) -> np.ndarray:
    """Evenly spaced rows, for measures that would cost too much on all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


@dataclass(frozen=True)
class Perceptron:
    """The shape of a network.

    Its weights travel as one vector: each layer's (output, input) matrix and then its bias, as
    `torch.nn.utils.parameters_to_vector` orders them. Any leading dimensions are members.
    """

    widths: tuple[int, ...]
    activation: Activation = "relu"
    mesh: bool = False
    classifies: bool = False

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
    def width(self) -> int:
        """Of a row of answers."""
        return self.widths[-1]

    @property
    def layer_sizes(self) -> list[int]:
        return [(inputs + 1) * outputs for inputs, outputs in pairwise(self.widths)]

    @property
    def size(self) -> int:
        return sum(self.layer_sizes)

    @property
    def parameter_count(self) -> int:
        return self.size

    def layers(self, weights: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's matrix and bias."""
        layers, start = [], 0
        for inputs, outputs in pairwise(self.widths):
            middle = start + inputs * outputs
            matrix = weights[..., start:middle].reshape((*weights.shape[:-1], outputs, inputs))
            start = middle + outputs
            layers.append((matrix, weights[..., middle:start]))
        return layers

    @property
    def scale_free(self) -> bool:
        """Whether scaling a unit's inputs up and its outputs down changes nothing."""
        return self.activation == "relu"

    def activate(self, depth: int, total: Tensor) -> Tensor:
        """A layer's (..., unit, row) values, from their summed inputs. Classes get logits."""
        if depth == len(self.hidden):
            return total
        return total.relu() if self.activation == "relu" else total.tanh()

    def activity(
        self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor] = ()
    ) -> list[Tensor]:
        """Each layer's (..., row, unit) values. `dropout` multiplies those of the hidden layers."""
        return self._forward(weights, inputs, dropout)[0]

    def outputs(self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """Values, or the probabilities of classes."""
        return self.activity(weights, inputs, dropout)[-1]

    def loss(
        self, weights: Tensor, inputs: Tensor, targets: Tensor, dropout: Sequence[Tensor] = ()
    ) -> Tensor:
        return self.loss_of(self.logits(weights, inputs, dropout), targets)

    def logits(self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """The last layer's (..., row, unit) values, before any softmax."""
        return self._forward(weights, inputs, dropout)[1]

    def scores(self, weights: Tensor, inputs: Tensor) -> Iterator[Tensor]:
        """One network's `logits`, a batch at a time."""
        return (self.logits(weights, x) for x in inputs.split(self.rows_at_once(CPU)))

    def loss_of(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Mean squared error, or cross-entropy against one-hot classes."""
        if self.classifies:
            return -(targets * logits.log_softmax(-1)).sum(-1).mean(-1)
        return (logits - targets).square().mean((-2, -1))

    def _forward(
        self, weights: Tensor, inputs: Tensor, dropout: Sequence[Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        # Rows run along memory, which vectorises even a layer of five units.
        values = [inputs.mT]
        for depth, (matrix, bias) in enumerate(self.layers(weights)):
            total = matrix @ values[-1] + bias[..., None]
            value = self.activate(depth, total)
            values.append(value * dropout[depth].mT if depth < len(dropout) else value)
        logits = values[-1]
        if self.classifies:
            values[-1] = logits.softmax(-2)
        return [layer.mT for layer in values[1:]], logits.mT

    def answers(
        self, weights: np.ndarray, inputs: np.ndarray, keep: int | None = None
    ) -> np.ndarray:
        """(..., row, output) for (..., weight), of the first `keep` outputs.

        Networks go one at a time, so that rounding never depends on the others.
        """
        parts = torch.tensor(inputs).split(self.rows_at_once(CPU))
        answers = np.empty((*weights.shape[:-1], len(inputs), keep or self.widths[-1]), np.float32)
        for member in np.ndindex(weights.shape[:-1]):
            vector = torch.tensor(weights[member])
            answers[member] = torch.cat([self.outputs(vector, x)[:, :keep] for x in parts]).numpy()
        return answers

    def under_masks(
        self, weights: np.ndarray, inputs: np.ndarray, seed: int, rate: float, masks: int
    ) -> np.ndarray:
        """(row, output, mask) answers. A mask is the same for every row, so it draws a function."""
        draws = Stream(seed, "monte carlo").uniform(masks, 1, sum(self.hidden))
        rows, vector = torch.tensor(inputs), torch.tensor(weights)
        size = max(1, self.rows_at_once(CPU) // len(rows))
        groups = zip(*(each.split(size) for each in self.dropout_factors(draws, rate)), strict=True)
        outputs = torch.cat([self.outputs(vector, rows, group) for group in groups])
        return outputs.permute(1, 2, 0).contiguous().numpy()

    def dropout_factors(self, draws: Tensor, rate: Tensor | float) -> tuple[Tensor, ...]:
        """From (..., row, hidden unit) uniform draws: 0, or what keeps the mean unchanged."""
        return ((draws >= rate) / (1 - rate)).split(list(self.hidden), -1)

    def wiring(self) -> Tensor:
        """1 for each weight that exists, and 0 for those that a mesh leaves out."""
        wiring = torch.ones(self.size, dtype=torch.float32)
        for matrix, _ in self.layers(wiring)[1:-1] if self.mesh else []:
            outputs, inputs = matrix.shape
            left = torch.arange(outputs)[:, None] * inputs // outputs
            matrix *= (torch.arange(inputs) - left) % inputs < 2
        return wiring

    def random_weights(self, keys: Tensor, he: bool = False) -> Tensor:
        """(key, weight) standard normal or He weights, with biases at 0."""
        scale = self.wiring()
        for matrix, bias in self.layers(scale):
            bias.zero_()
            if he:
                matrix *= (2 / matrix.sum(1, keepdim=True)).sqrt()
        # Drawn on the CPU, so that a GPU starts from the very same bits.
        draws = normal(keys.cpu(), torch.zeros(len(keys), dtype=torch.int64), self.size)
        return (draws * scale).to(keys.device)
