"""Elementary cellular automata, predicted some steps ahead."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from leeway.config.base import Count, Whole
from leeway.training.targets.kind import Sampled
from leeway.training.targets.rows import Rows, uniform


class Automaton(Sampled):
    kind: Literal["automaton"]
    defaults = {"hidden": [64, 64], "probes": 48}
    rule: Annotated[Whole, Field(ge=0, le=255)] = 110
    """The elementary rule, by Wolfram's numbering."""
    steps: Annotated[Count, Field(le=1024)] = 1
    """How many steps ahead the network predicts."""
    cells: Annotated[Whole, Field(ge=8, le=256)] = 32
    """Cells in the ring."""

    @model_validator(mode="after")
    def _enough_rings(self) -> Self:
        if self.rows + self.held_out_rows > 2 ** (self.cells - 1):
            raise ValueError(
                f"{self.cells} cells allow {2 ** (self.cells - 1)} rows and held_out_rows in all; "
                "lower those or raise cells"
            )
        return self

    def rough_shape(self) -> tuple[int, int, int]:
        return self.rows, self.cells, self.cells

    def build(self) -> Rows:
        wanted = self.rows + self.held_out_rows
        # Rings are distinct, so that no held-out ring is trained on. That takes spare draws.
        rings = uniform("rings", 2 * wanted + 200, self.cells) < 0.5
        packed = np.packbits(rings, axis=1)
        _, first_seen = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
        rings = rings[np.sort(first_seen)[:wanted]]
        later, held_out = (
            run_automaton(rings, self.rule, self.steps),
            np.arange(wanted) >= self.rows,
        )
        attributes = {"rule": self.rule, "steps": self.steps}
        return Rows(2.0 * rings - 1, later, held_out, "rings", attributes=attributes)


def run_automaton(rings: np.ndarray, rule: int, steps: int) -> np.ndarray:
    """(..., cell) rings of 0 and 1, `steps` later."""
    rings = rings.astype(np.uint8)
    for _ in range(steps):
        pattern = 4 * np.roll(rings, 1, -1) + 2 * rings + np.roll(rings, -1, -1)
        rings = (np.uint8(rule) >> pattern) & 1
    return rings
