"""What every reader of networks shares."""

from typing import NamedTuple

import numpy as np

from leeway.config.formats import MAX_UNITS, GraphFormat
from leeway.errors import LeewayError
from leeway.readers.codes import refuse_codes
from leeway.readers.sheets import Sheet


class Graph(NamedTuple):
    names: list[str]
    weights: np.ndarray  # (source, target)


def check_size(file: GraphFormat, units: int) -> None:
    if not 2 <= units <= MAX_UNITS:
        raise LeewayError(f"{file.path} has {units} units; a network may have 2 to {MAX_UNITS}.")


def read_weights(body: Sheet, columns: list[int], in_matrix: bool) -> np.ndarray:
    """(row, column) numbers. Blanks are zeros in a matrix that has no zeros."""
    mark = body.decimal_mark(columns)
    values = np.empty((len(body.rows), len(columns)), order="F")
    for at, column in enumerate(columns):
        values[:, at] = body.numbers(column, mark, body.codes(column))
    refuse_codes(body, columns, values, any_repeat=False)
    gaps = np.isnan(values)
    if in_matrix and values.all():
        gaps &= body.fields.astype(bool)
    for row, at in [] if body.file.missing else np.argwhere(gaps)[:1]:
        advice = "write 0 for no link, or set `missing: ['']` if that is what it means"
        raise body.error(f"there is a gap; {advice}", row, columns[at])
    values[np.isnan(values)] = 0
    return values
