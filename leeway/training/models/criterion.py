"""How a network's outputs are held against its targets."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss


@dataclass(frozen=True)
class Criterion:
    """Squared error, cross-entropy on logits, or the user's own loss.

    A classifier's targets are one-hot rows, or the positions of classes. A negative position
    counts for nothing.
    """

    classifies: bool = False
    class_dim: int = 1
    own: Callable[[Tensor, Tensor], Tensor] | None = None
    thresholded: bool = False  # whether each output is a guess of 1 above a half, and else of 0

    @property
    def has_classes(self) -> bool:
        return self.classifies or self.thresholded

    def logits(self, outputs: Tensor) -> Tensor:
        return outputs

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The mean over a batch."""
        if not self.classifies:
            same = targets.numel() == outputs.numel()
            return (self.own or mse_loss)(outputs, targets.view_as(outputs) if same else targets)
        if self.own:
            return self.own(outputs, self._labels(outputs, targets))
        logits = self.logits(outputs)
        if logits.ndim > 2:
            logits = logits.movedim(self.class_dim, 1)
        return cross_entropy(logits, targets)

    def answers(self, outputs: Tensor) -> Tensor:
        """(row, output) values, or each position's probabilities of the classes."""
        if self.classifies:
            outputs = self.logits(outputs).movedim(self.class_dim, -1).softmax(-1)
        return outputs.reshape(len(outputs), -1)

    def guesses(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(self.class_dim) if self.classifies else outputs > 0.5

    def mistakes(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """1 or 0 for each guess that counts, or NaN for all if an output is."""
        labels = self._labels(outputs, targets)
        wrong = (self.guesses(outputs) != labels).double()
        if self.classifies and labels.ndim > 1:
            wrong = wrong[labels >= 0]
        return wrong.where(~outputs.isnan().any(), torch.nan).ravel()

    def error(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.mistakes(outputs, targets).mean()

    def _labels(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if not self.classifies:
            return targets.view_as(outputs) > 0.5
        return targets.argmax(self.class_dim) if targets.is_floating_point() else targets
