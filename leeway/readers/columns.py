"""The named columns of the user's table, as numbers or categories."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd

from leeway.config.formats import TextFormat
from leeway.errors import LeewayError
from leeway.readers.codes import refuse_codes
from leeway.readers.delimited import read_sheet, read_text
from leeway.readers.fields import GAPS, is_gap, is_number, is_word, label, to_number
from leeway.readers.sheets import HEAD, Sheet


@dataclass(frozen=True)
class Columns:
    sheet: Sheet
    place: dict[str, int]  # of each column that was asked for
    categorical: list[str]

    def is_text(self, column: int) -> bool:
        """A column that is half numbers is numeric, so that a stray word in it gets an error."""
        if label(self.sheet.titles[column]) in map(label, self.categorical):
            return True
        sample = self.sheet.fields[:: 1 + len(self.sheet.rows) // 1000, column]
        codes = self.sheet.codes(column) or []
        filled = [field for field in sample if not is_gap(field) and field not in codes]
        # 10%, $1.50 and (3) must get an error too, instead of becoming categories.
        numeric = [f for f in filled if is_number(f) or re.fullmatch(r"\W{0,2}\d[\d.,]*\W{0,2}", f)]
        return 2 * len(numeric) < len(filled)

    def numbers(self, column: int) -> np.ndarray:
        values = self.sheet.numbers(column, self._decimal_mark, self.sheet.codes(column))
        refuse_codes(self.sheet, [column], values[:, None], any_repeat=True)
        return values

    def categories(self, column: int, letter_case: str) -> tuple[list[str], np.ndarray]:
        """A column's distinct labels in order, and each row's index among them; -1 for a gap."""
        fields = self.sheet.fields[:, column]
        codes = self.sheet.codes(column)
        index, distinct = pd.factorize(fields)
        all_are_real = codes == [] and isinstance(self.sheet.file.missing, dict)  # NA is Namibia
        gaps = {""} if all_are_real else {*GAPS, *map(label, codes or [])}
        filled = np.array([label(field) not in gaps for field in distinct])[index]
        names, index[filled] = self.sheet.names(fields[filled], letter_case)
        return names, np.where(filled, index, -1)

    @cached_property
    def _decimal_mark(self) -> str:
        return self.sheet.decimal_mark([at for at in self.place.values() if not self.is_text(at)])


def read_columns(file: TextFormat, names: list[str], categorical: list[str], rows: int) -> Columns:
    """The header is the first row that holds every name, so titles above it do no harm."""
    whole = read_sheet(read_text(file.path), file, names, (rows, 2**20))
    top = [whole.row(at) for at in range(min(HEAD, len(whole.rows)))]
    found = [len({*map(label, names)}.intersection(map(label, row))) for row in top]
    at = found.index(max(found)) if any(found) else top.index(max(top[:20], key=len))
    if file.header == "auto" and any(map(is_number, names)) and _is_data(top[at], names):
        problem = "this looks like data, not a header; set `header` to a list of names"
        others = f"`header: false` to number the columns, or `header: {whole.rows[at]}` to use it"
        raise whole.error(f"{problem}, {others}", at)
    has_numbers = [any(map(is_number, row)) for row in top]
    if isinstance(file.header, list) and np.mean(has_numbers) > 0.5:
        whole = whole[has_numbers.index(True) :]  # the names replace any words above the numbers
    sheet = whole.under_header(at)
    if len(sheet.rows) > rows:
        raise sheet.error(f"there are {len(sheet.rows)} rows; the limit is {rows}")
    place = {name: _place(sheet, name, whole.rows[at]) for name in names}
    for name in file.missing if isinstance(file.missing, dict) else []:
        _place(sheet, name, whole.rows[at])
    if sheet.separator == " ":
        problem = "a value is missing, and spaces do not show which; write NA, or set `header`"
        sheet.refuse(sheet.fields[:, -1] == "", None, problem)
    for column in place.values():
        if all(map(is_gap, sheet.fields[:, column])):
            span = f"rows {sheet.rows[0]} to {sheet.rows[-1]}"
            raise sheet.error(f"it is empty in {span}", None, column)
    return Columns(sheet, place, categorical)


def _is_data(row: list[str], names: list[str]) -> bool:
    """Numbers can be titles where they rise evenly, as years do, or a word is among the names."""
    steps = np.diff([to_number(field, ".") or 0 for field in row if is_number(field)])
    rise_evenly = len(set(steps)) == 1 and (steps[0] == 1 or (steps[0] > 0 and len(steps) > 1))
    return not rise_evenly and not any(map(is_word, names))


def _place(sheet: Sheet, name: str, row: int) -> int:
    titles = list(sheet.titles)
    if sheet.file.header is False:
        titles = [str(at + 1) for at in range(len(titles))]
    exact = [at for at, title in enumerate(titles) if title == name]
    found = exact or [at for at, title in enumerate(titles) if label(title) == label(name)]
    if len(found) == 1:
        return found[0]
    near = get_close_matches(label(name), list(map(label, titles)), 1)
    hint = f"it has {', '.join(titles[:12])}. If that is no header, set `header` to a list of names"
    problem = f"there is no column {name}; " + (f"did you mean {near[0]}?" if near else hint)
    if found:
        problem = f"{len(found)} columns are named {name}; rename one"
    raise LeewayError(f"{sheet.file.path}, row {row}: {problem}")
