"""What every kind of target provides."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from leeway.config.base import Count
from leeway.config.kinds import Kind
from leeway.training.settings import MAX_ROWS
from leeway.training.targets.rows import Rows


class Source(Kind):
    """Where a target's rows come from."""

    def build(self) -> Rows:
        raise NotImplementedError

    def rough_shape(self) -> tuple[int, int, int]:
        """Training rows, inputs and outputs, as far as the settings tell. They set the cost."""
        return 6000, 1, 1

    def trained_elsewhere(self) -> list[Path]:
        """Files of weights, a seed each, that take the place of training."""
        return []


class Sampled(Source):
    rows: Annotated[Count, Field(ge=2, le=MAX_ROWS)] = 16_384
    """Training rows."""
    held_out_rows: Annotated[Count, Field(le=MAX_ROWS)] = 4096
    """Rows that training never sees."""

    def rough_shape(self) -> tuple[int, int, int]:
        return self.rows, 1, 1
