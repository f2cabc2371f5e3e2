"""An evolved controller as a network for the decision experiments. It does not learn there."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from leeway.compute.controller import HIDDEN
from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.decision.engines import stretch, sums
from leeway.decision.models.network import Cells


@dataclass(frozen=True)
class EvolvedNetwork:
    """Evidence of +1 is a green plant to the right, and -1 one to the left. Other senses are 0.

    No evidence is half a plant on each side. With none at all, the network would rest far from
    where the readout was fitted, and always make the same choice.
    """

    genome: Tensor
    backend: Backend
    units: int = HIDDEN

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
