"""Delimited text as people really save it, read into rows of cells and then into numbers."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from leeway.errors import LeewayError

MAX_BYTES = 2**28
GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "."}
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_SEPARATORS = ("\t", ";", "|", ",", " ")
_LOOKALIKES = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\0": ""}
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that hold anything, without their trailing empty cells."""

    path: Path
    separator: str
    rows: list[list[str]]
    lines: list[int]

    def __getitem__(self, part: slice) -> "Sheet":
        return Sheet(self.path, self.separator, self.rows[part], self.lines[part])

    def column(self, index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in self.rows]

    def error(self, problem: str, row: int | None = None, column: str | None = None) -> LeewayError:
        place = [str(self.path)]
        place += [] if column is None else [f"column {column}"]
        place += [] if row is None else [f"row {self.lines[row]}"]
        return LeewayError(f"{', '.join(place)}: {problem}")

    def check_body(self, width: int) -> None:
        """Refuse rows that would be misread as data."""
        if not self.rows:
            raise self.error("there are no rows of data")
        for index, row in enumerate(self.rows):
            if len(row) > width:
                problem = f"there are {len(row)} values for {width} columns"
                raise self.error(f"{problem}; quote values that hold a {self.separator!r}", index)
        for index, cell in enumerate(self.rows[-1]):
            if label(cell).rstrip(":") in _TOTALS and self.column(index).count(cell) == 1:
                raise self.error(f"this looks like a row of totals ({cell!r}); delete it", -1)

    def decimal_mark(self, columns: Sequence[Sequence[str]], setting: str) -> str:
        """The setting, or else the only mark that fits the numbers in these columns."""
        if setting != "auto":
            return setting
        if self.separator != ";" and not any("," in "".join(cells) for cells in columns):
            return "."
        doubtful, marks = None, set()
        for cells in columns:
            for row, cell in enumerate(cells):
                if "," not in cell and ("." not in cell or "." in marks):
                    continue
                fitting = [mark for mark in ".," if to_number(cell, mark) is not None]
                if len(fitting) == 1:
                    marks.add(fitting[0])
                elif fitting:
                    doubtful = doubtful or (row, cell)
        if doubtful and len(marks) != 1:
            problem = f"{doubtful[1]} could have a decimal mark or a thousands mark"
            raise self.error(f"{problem}; set `decimal` to '.' or ','", doubtful[0])
        return "," if marks == {","} else "."

    def numbers(self, cells: Sequence[str], mark: str, column: str) -> np.ndarray:
        """A column's values, with NaN for gaps."""
        values = None
        if mark == ".":
            with suppress(ValueError):
                values = np.array([float(cell or "nan") for cell in cells])
        if values is None:
            values = np.full(len(cells), np.nan)
            for row, cell in enumerate(cells):
                if not is_gap(cell):
                    if (number := to_number(cell, mark)) is None:
                        raise self.error(
                            f"{cell!r} is not a number; correct or empty it", row, column
                        )
                    values[row] = number
        if (infinite := np.flatnonzero(np.isinf(values))).size:
            row = int(infinite[0])
            raise self.error(f"{cells[row]} is infinite; correct or empty it", row, column)
        return values


def read_sheet(path: Path, separator: str | None = None) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise LeewayError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for text files.")
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise LeewayError(f"{path} is not UTF-8 text; save it as UTF-8 CSV.") from error
    for lookalike, plain in _LOOKALIKES.items():
        text = text.replace(lookalike, plain)
    try:
        separator = separator or max(_SEPARATORS, key=lambda each: _fit(text[: 2**20], each))
        found = list(_rows(text, separator))
    except csv.Error as error:
        raise LeewayError(
            f"{path} is not a table ({error}); look for an unclosed quote."
        ) from error
    if not found:
        raise LeewayError(f"{path} is empty.")
    return Sheet(path, separator, [row for _, row in found], [line for line, _ in found])


def label(cell: str) -> str:
    """The form in which names are compared: without letter case or extra spaces."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def is_gap(cell: str) -> bool:
    return cell.lower() in GAPS


def is_number(cell: str) -> bool:
    return to_number(cell, ".") is not None or to_number(cell, ",") is not None


def to_number(cell: str, mark: str) -> float | None:
    other = "," if mark == "." else "."
    if other in cell or " " in cell or "'" in cell:
        if not re.fullmatch(_GROUPED % f"[{other} ']" + rf"(?:[{mark}]\d*)?", cell):
            return None
        cell = re.sub(f"[{other} ']", "", cell)
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    for line, cells in _split(text, separator):
        row = [cell.strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row and not row[0].startswith("```"):
            yield line, row


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        text = re.sub(
            r"(?m)^[# ]+", "", text.replace("\t", " ")
        )  # numpy writes "# " before a header
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _fit(text: str, separator: str) -> float:
    """How much the first rows look like a table of numbers when split this way."""
    try:
        rows = [
            cells for _, cells in islice(_split(text, separator), 200) if "".join(cells).strip()
        ]
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    cells = [cell.strip() for row in rows for cell in row[:50] if cell.strip()]
    even = widths.most_common(1)[0][1] / len(rows)
    return even + sum(map(is_number, cells)) / len(cells)
