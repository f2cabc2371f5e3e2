"""An evolved controller as a network for the decision experiments. It does not learn there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import (
    ACTION_NAMES,
    HIDDEN,
    LEAK,
    SENSE_NAMES,
    SENSES,
    matrices,
    sensed,
)
from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.decision.engines import stretch, sums
from leeway.decision.engines.evolved_torch import HiddenLayer
from leeway.decision.models.network import Cells, Linear
from leeway.errors import LeewayError

_TURNS = [ACTION_NAMES.index(f"turn {side}") for side in ("right", "left")]


@dataclass(frozen=True)
class EvolvedNetwork:
    layer: HiddenLayer
    backend: Backend
    own_readout: Linear | None
    units: int = HIDDEN
    start: None = None

    @classmethod
    def of(
        cls, genome: Tensor, driven: list[str], usual_senses: np.ndarray | None, backend: Backend
    ) -> Self:
        """The task's channels are the `driven` senses. It chooses + if it would sooner turn right.

        That depends on all that it senses. So without usual values for the other senses, which
        are then 0, it has no readout of its own.
        """
        channels, others = sense_numbers(driven), genome.new_zeros(1, SENSES)
        if usual_senses is not None:
            others[0] = torch.tensor(usual_senses)
            others[:, channels] = 0
        hidden, outputs = matrices(genome)
        parts = hidden[SENSES:-1], hidden[channels], sensed(genome, others)[0], genome[LEAK]
        layer = HiddenLayer(*(part.clone().to(backend.device) for part in parts))
        lean = (outputs[:, _TURNS[0]] - outputs[:, _TURNS[1]]).to(backend.device)
        return cls(layer, backend, None if usual_senses is None else Linear(lean[:-1], lean[-1]))

    @property
    def engine(self) -> Engine:
        return self.backend.engine

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        device = self.backend.device
        yield from stretch.evolved_rehearsals(trials, device, len(self.layer.input_weights))
        yield from sums.rehearsals(self.rates, self.units, trials, device)

    def rates(self, state: Tensor) -> Tensor:
        return state.clone()

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        stretch.EVOLVED.on(self.engine)(self.layer, cells, state, inputs, noise, tangent)


def sense_numbers(names: list[str]) -> list[int]:
    if unknown := [name for name in names if name not in SENSE_NAMES]:
        raise LeewayError(f"No sense is named {unknown[0]}. They are {', '.join(SENSE_NAMES)}.")
    return [SENSE_NAMES.index(name) for name in names]
