"""The logistic map, applied a few times."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from leeway.config.base import Count
from leeway.training.targets.kind import Sampled
from leeway.training.targets.rows import Rows, uniform


class Logistic(Sampled):
    kind: Literal["logistic"]
    defaults = {"probes": 3}
    steps: Annotated[Count, Field(le=20)] = 3
    """How many times the map is applied."""

    def build(self) -> Rows:
        wanted = self.rows + self.held_out_rows
        x = y = uniform("starts", wanted, 1).astype(float)
        for _ in range(self.steps):
            y = 4 * y * (1 - y)
        held_out = np.arange(wanted) >= self.rows
        return Rows(x, y, held_out, names=(["x"], ["y"]), standardise=(True, False))
