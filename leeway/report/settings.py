"""The settings of figures."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field

from leeway.config.base import Distinct, Label, Real, Settings

PAGE_WIDTH = 7.2  # inches
FONT_SIZE = 8  # points


class Figures(Settings):
    formats: Annotated[list[Literal["png", "pdf", "svg"]], Field(min_length=1), Distinct] = [
        "png",
        "pdf",
    ]
    """Any of `png`, `pdf` and `svg`. A PNG is always written too, for the report."""
    font_size: Annotated[Real, Field(ge=4, le=24)] = FONT_SIZE
    """Of labels, in points. Ticks and legends are a little smaller."""
    width: Annotated[Real, Field(ge=2, le=20)] = PAGE_WIDTH
    """Of the widest figures, in inches."""
    chosen: list[Label] | None = Field(None, alias="only")
    """The figures to draw, named as their files are, with `*` for any text. Unset, all of them."""

    def includes(self, name: str) -> bool:
        return self.chosen is None or any(fnmatchcase(name, each) for each in self.chosen)
