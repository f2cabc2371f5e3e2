"""How a user's file is written. The readers know these settings and no others."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from leeway.config.base import Count, DataFile, Distinct, Label, Settings

MAX_UNITS = 8192  # of any network, read or made
Labels = Annotated[list[Label], Field(min_length=1), Distinct]
Codes = list[Annotated[str, Field(coerce_numbers_to_str=True)]]


def _one_character(separator: str) -> str:
    if not re.fullmatch(r"auto|tab|space|[\t !#-~]", separator):
        raise ValueError("should be one character such as ';', or tab or space")
    return separator


class TextFormat(Settings):
    path: DataFile
    separator: Annotated[str, AfterValidator(_one_character)] = "auto"
    """What stands between fields: a character, `tab`, or `space` for any run of spaces and tabs."""
    header: Literal["auto", False] | Count | Labels = "auto"
    """The header's row number, `false` if there is none, or a name for each column."""
    missing: Codes | dict[Label, Codes] | None = None
    """Codes for a missing value, for all columns or by column. `[]` says that there are none."""
    comments: bool | None = None
    """Whether a full row that starts with `#` is a comment. Needed only where it could be data."""
    decimal: Literal["auto", ".", ","] = "auto"
    """The decimal mark. Needed only for a file whose numbers could be read both ways."""
    letter_case: Literal["auto", "ignore", "keep"] = "auto"
    """Whether `Aa` and `aa` are one name. `auto` passes over a stray one, and otherwise asks."""


class GraphFormat(TextFormat):
    layout: Literal["auto", "matrix", "edges", "adjacency"] = "auto"
    """Needed only for a file that could be more than one."""
    source: Literal["row", "column"] = "row"
    """Which index of a matrix is the unit that a connection comes from."""
    columns: Annotated[list[Label], Field(min_length=2, max_length=3), Distinct] | None = None
    """An edge list's source, target and perhaps weight columns, where the header leaves doubt."""
    types: Labels | None = None
    """The types of edge to keep, such as `[chemical]`. By default all are kept."""
    both_ways: list[Label] | None = None
    """Types of edge that run both ways, such as `[electrical]`, though listed once."""
    undirected: bool | None = None
    """Whether every edge runs both ways, though listed once."""
