"""The named columns of the user's table, as numbers, categories or times."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leeway.readers.fields import is_gap, is_meant_as_number, is_number, label
from leeway.readers.sheets import Sheet, read_sheet

_MAX_CATEGORIES = 256


@dataclass(frozen=True)
class Columns:
    source: Any
    body: Sheet
    cells: dict[str, list[str]]

    def is_text(self, name: str) -> bool:
        """A column that is half numbers is numeric, so that a stray word in it gets an error."""
        if label(name) in map(label, self.source.categorical):
            return True
        filled = [
            cell
            for cell in self.cells[name][:: 1 + len(self.body.rows) // 1000]
            if not is_gap(cell)
        ]
        return 2 * sum(map(is_meant_as_number, filled)) < len(filled)

    def numbers(self, name: str) -> np.ndarray:
        return self.body.numbers(self.cells[name], self._decimal_mark, name)

    def categories(self, name: str) -> tuple[list[str], np.ndarray]:
        """A column's distinct labels in order, and each row's index among them; -1 for a gap."""
        filled = [cell for cell in self.cells[name] if not is_gap(cell, among_numbers=False)]
        labels = self.body.names(
            filled, "ignore" if name == self.source.split else self.source.letter_case
        )
        names = sorted(set(labels.values()))
        index = {name: at for at, name in enumerate(names)}
        return names, np.array(
            [index[labels[cell]] if cell in labels else -1 for cell in self.cells[name]]
        )

    def one_hot(self, name: str) -> tuple[list[str], np.ndarray]:
        names, index = self.categories(name)
        if len(names) > min(_MAX_CATEGORIES, max(2, len(index) / 2)):
            problem = f"it is text with {len(names)} different values, such as {names[0]!r}"
            raise self.body.error(f"{problem}; write numbers, or use fewer categories", None, name)
        plain = Counter(each.rstrip(".,;") for each in names)
        for each in names:
            if each not in plain and plain[each.rstrip(".,;")] > 1:
                row = int(np.argmax(index == names.index(each)))
                raise self.body.error(
                    f"{each!r} differs from another category only by punctuation", row, name
                )
        values = np.where(index[:, None] < 0, np.nan, index[:, None] == np.arange(len(names)))
        return [f"{name}={each}" for each in names], values

    def times(self, name: str) -> np.ndarray:
        """Values that sort as the column's numbers or dates do."""
        cells = self.cells[name]
        if gaps := [row for row, cell in enumerate(cells) if is_gap(cell)]:
            raise self.body.error("the time is missing", gaps[0], name)
        if is_number(cells[0]):
            return self.numbers(name)
        readings = [pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)]
        if readings[0].hasnans:
            formats = {
                pd.tseries.api.guess_datetime_format(cells[0], dayfirst=first)
                for first in (False, True)
            }
            readings += [
                pd.to_datetime(cells, format=f, errors="coerce", utc=True) for f in formats if f
            ]
        orders = [
            np.unique(times.tz_localize(None), return_inverse=True)[1]
            for times in readings
            if not times.hasnans
        ]
        if not orders:
            row = max(int(times.isna().argmax()) for times in readings)
            raise self.body.error(
                f"{cells[row]!r} is not a date; write it as 2024-01-31", row, name
            )
        if not np.array_equal(orders[0], orders[-1]):
            raise self.body.error(
                "the day or the month could come first; write dates as 2024-01-31", None, name
            )
        return orders[0]

    @cached_property
    def _decimal_mark(self) -> str:
        numeric = [
            cells
            for name, cells in self.cells.items()
            if not self.is_text(name) and name != self.source.group
        ]
        return self.body.decimal_mark(numeric, self.source.decimal)


def read_columns(source: Any, max_rows: int) -> Columns:
    """The header is the first row that holds every wanted name, so titles above it do no harm."""
    extra = [name for name in (source.split, source.group, source.time) if name]
    names = list(dict.fromkeys([*source.inputs, *source.outputs, *extra]))
    wanted = {label(name) for name in names}
    sheet = read_sheet(source.path)
    if len(wanted) == 1 and sheet.separator != "\t" and _is_one_column(sheet, names[0]):
        sheet = read_sheet(source.path, "\t")

    tops = [set(map(label, row)) for row in sheet.rows[:200]]
    at = max(range(len(tops)), key=lambda row: len(wanted & tops[row]))
    header, body = sheet.split_at(at)
    indices = {name: _index(sheet, at, header, name) for name in names}
    if twice := set(map(indices.get, source.inputs)) & set(map(indices.get, source.outputs)):
        raise sheet.error("it is both an input and an output", None, header[twice.pop() or 0])
    body.check_body(len(header))
    if len(body.rows) > max_rows:
        raise body.error(f"there are {len(body.rows)} rows; the limit is {max_rows}")

    cells = {name: body.column(index) for name, index in indices.items()}
    for name, column in cells.items():
        if all(map(is_gap, column)):
            raise body.error(f"it is empty in rows {body.lines[0]} to {body.lines[-1]}", None, name)
    if sheet.separator == " ":
        for row, values in enumerate(body.rows):
            if len(values) < len(header):
                raise body.error(
                    "a value is missing, and spaces do not show which; write NA for it", row
                )
    return Columns(source, body, cells)


def _is_one_column(sheet: Sheet, name: str) -> bool:
    """Then commas and spaces belong to the values, or to the name."""
    return any(label(sheet.separator.join(row)) == label(name) for row in sheet.rows[:200])


def _index(sheet: Sheet, row: int, header: list[str], name: str) -> int:
    exact = [at for at, cell in enumerate(header) if cell == name]
    found = exact or [at for at, cell in enumerate(header) if label(cell) == label(name)]
    if len(found) > 1:
        raise sheet.error(f"{len(found)} columns are named {name}; rename one", row)
    if not found:
        # The header is in doubt when none of its names were found, so take the first full row.
        widest = max(sheet.rows[:20], key=len) if row == 0 else header
        near = get_close_matches(label(name), list(map(label, widest)), 1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(widest[:12])}"
        raise sheet.error(f"there is no column {name}; {hint}", row)
    return found[0]
