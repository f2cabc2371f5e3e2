"""A table's columns as a network's inputs or outputs."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from leeway.readers.columns import Columns

_MAX_CATEGORIES = 256


class Encoded(NamedTuple):
    """One column. Categories stay as indices until the table is known to fit the limits."""

    names: list[str]
    is_number: bool
    values: np.ndarray

    def spread_out(self) -> np.ndarray:
        """(row, name) values, with NaN for gaps."""
        values = self.values[:, None]
        if self.is_number:
            return values
        return np.where(values < 0, np.nan, values == np.arange(len(self.names)))


def encode(columns: "Columns", name: str) -> Encoded:
    sheet, column = columns.sheet, columns.place[name]
    if not columns.is_text(column):
        return Encoded([name], True, columns.numbers(column))
    names, index = columns.categories(column, sheet.file.letter_case)
    if len(names) > min(_MAX_CATEGORIES, max(2, len(index) / 2)):
        problem = f"it is text with {len(names)} different values, such as {names[0]!r}"
        raise sheet.error(f"{problem}; write numbers, or use fewer categories", None, column)
    plain = Counter(each.rstrip(".,;") for each in names)
    for at, each in enumerate(names):
        if each not in plain and plain[each.rstrip(".,;")] > 1:
            problem = "{} differs from another category only by punctuation; correct it"
            sheet.refuse(index == at, column, problem)
    return Encoded([f"{name}={each}" for each in names], False, index)
