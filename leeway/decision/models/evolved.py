"""An evolved controller as a network for the decision experiments. It does not learn there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import ACTION_NAMES, HIDDEN, matrices, sensed
from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.decision.engines import stretch, sums
from leeway.decision.engines.evolved_torch import LEFT, RIGHT
from leeway.decision.models.network import Cells, Linear

_TURNS = [ACTION_NAMES.index(f"turn {side}") for side in ("right", "left")]


@dataclass(frozen=True)
class EvolvedNetwork:
    """Evidence of +1 is a green plant to the right, and -1 one to the left.

    No evidence is half a plant on each side, so that it lies midway between the two.
    """

    genome: Tensor
    backend: Backend
    own_readout: Linear | None = None
    units: int = HIDDEN

    @classmethod
    def of(cls, genome: Tensor, usual_senses: np.ndarray | None, backend: Backend) -> Self:
        """Its choice is + if it would sooner turn right than left.

        That depends on all that it senses. So without usual values for the other senses, which
        are then 0, it has no readout of its own.
        """
        if usual_senses is None:
            return cls(genome.to(backend.device), backend)
        genome, usual = genome.clone(), torch.tensor(usual_senses[None], dtype=genome.dtype)
        usual[:, [RIGHT, LEFT]] = 0
        hidden, outputs = matrices(genome)
        hidden[-1:] = sensed(genome, usual)
        lean = (outputs[:, _TURNS[0]] - outputs[:, _TURNS[1]]).to(backend.device)
        return cls(genome.to(backend.device), backend, Linear(lean[:-1], lean[-1]))

    @property
    def engine(self) -> Engine:
        return "triton" if self.backend.engine == "triton" else "torch"

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        yield from stretch.evolved_rehearsals(trials, self.backend.device)
        yield from sums.rehearsals(self.rates, self.units, trials, self.backend.device)

    def rates(self, state: Tensor) -> Tensor:
        return state.clone()

    def advance(
        self, cells: Cells, state: Tensor, evidence: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        stretch.EVOLVED.on(self.engine)(self.genome, cells, state, evidence, noise, tangent)
