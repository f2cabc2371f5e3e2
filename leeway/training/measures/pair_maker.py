"""From vectors of weights to the pairs that metrics measure, for either kind of network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.alignment.model import Model
from leeway.training.alignment.symmetry import Symmetry
from leeway.training.measures.module_pairs import ModulePairs
from leeway.training.measures.pairs import Pairs
from leeway.training.measures.perceptron_pairs import PerceptronPairs
from leeway.training.models.learner import Learner
from leeway.training.models.own import OwnNetwork
from leeway.training.models.perceptron import SAMPLED_ROWS, Perceptron

_MOST_ANSWERS = 2**22  # of one member, which are held together
_LARGEST = 1e15


@dataclass(frozen=True)
class PairMaker:
    """It keeps what all of a job's pairs share."""

    learner: Learner
    aligns: bool

    def __call__(self, weights: np.ndarray, members: np.ndarray) -> Pairs:
        network, criterion = self.learner.network, self.learner.criterion
        if isinstance(network, Perceptron):
            return PerceptronPairs(network, weights, members, *self._held_out, criterion)
        states = [network.flat.state(own) for own in weights]
        model, symmetry, statistics_from = self._shared
        rows = self._held_out
        return ModulePairs(model, states, members, *rows, criterion, symmetry, statistics_from)

    def is_sound(self, weights: np.ndarray) -> np.ndarray:
        """Whether each of (..., weight) can be compared. Matching modules works in float32."""
        most = _LARGEST if isinstance(self.learner.network, OwnNetwork) else np.inf
        return (weights.max(-1) < most) & (weights.min(-1) > -most)

    @contextmanager
    def naming_the_model(self) -> Iterator[None]:
        try:
            with blaming(self.learner.calls):
                yield
        except LeewayError as error:
            network = self.learner.network
            if isinstance(network, OwnNetwork) and ".py:" not in str(error):
                raise LeewayError(f"Comparing {network.recipe.model}: {error}") from error
            raise

    @cached_property
    def _held_out(self) -> tuple[Tensor, Tensor]:
        learner = self.learner
        if isinstance(learner.network, Perceptron):
            return learner.rows("test_")
        most = min(SAMPLED_ROWS, max(8, _MOST_ANSWERS // learner.network.width))
        inputs, targets = learner.rows("test_", most)
        return learner.fed(inputs), learner.wanted(targets)

    @cached_property
    def _shared(self) -> tuple[Model, Symmetry | None, Tensor]:
        assert isinstance(self.learner.network, OwnNetwork)
        model = Model(self.learner.network.flat.module)
        try:
            symmetry = Symmetry(model, self._held_out[0]) if self.aligns else None
        except LeewayError as error:
            advice = "Or set `metrics: [raw, function, cka]`, which do not align."
            raise LeewayError(f"{error} {advice}") from error
        return model, symmetry, self.learner.fed(self.learner.rows(most=SAMPLED_ROWS)[0])
