"""A step function of one input, with three edges."""

from typing import Literal

import numpy as np

from leeway.training.targets.kind import Source
from leeway.training.targets.rows import Rows


class Piecewise(Source):
    kind: Literal["piecewise"]
    defaults = {"hidden": [5, 5], "initial_weights": "standard", "probes": 3}

    def build(self) -> Rows:
        # Integers keep the edges at -2, -1 and 2 exact.
        thousandths = np.arange(-3000, 3001)[:, None]
        y = ((thousandths > -2000) & (thousandths < -1000)) | (thousandths > 2000)
        return Rows(thousandths / 1000, y.astype(float), None, names=(["x"], ["y"]))
