"""Delimited text as people really save it, read into rows of cells and then into numbers."""

import csv
import io
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from leeway.errors import LeewayError
from leeway.readers.fields import counts_up, is_gap, is_number, label, spelling, to_number

MAX_BYTES = 2**28
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_SEPARATORS = ("\t", ";", "|", ",", " ")
_MARK = r"#(?!N/A|[A-Z/0]+[!?])"  # of a comment, and not of a spreadsheet's error
_LOOKALIKES = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\0": ""}


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that hold anything, without their trailing empty cells."""

    path: Path
    separator: str
    rows: list[list[str]]
    lines: list[int]
    widths: list[int]  # with the empty cells
    comments: int = 0  # how many of the first rows were comments

    def __getitem__(self, part: slice) -> "Sheet":
        return Sheet(
            self.path, self.separator, self.rows[part], self.lines[part], self.widths[part]
        )

    def split_at(self, row: int) -> tuple[list[str], "Sheet"]:
        """A header and the rows below it. R's header has no place for its row names."""
        header, body = self.rows[row], self[max(row + 1, self.comments) :]
        if set(body.widths) == {self.widths[row] + 1}:
            first = body.column(0)
            if len(set(first)) == len(first) and (
                (counts_up(first) and first[0] == "1")
                or first == header
                or not any(map(is_number, first))
            ):
                if max(map(len, body.rows)) < body.widths[0]:
                    problem = (
                        "the rows below have one more separator, so the first column may be unnamed"
                    )
                    raise self.error(f"{problem}; add a separator where the header lacks one", row)
                return ["", *header], body
        # Columns without a title still count.
        return header + [""] * (
            min(self.widths[row], max(map(len, body.rows), default=0)) - len(header)
        ), body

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
        index, cell = next((at, cell) for at, cell in enumerate(self.rows[-1]) if cell)
        if label(cell).rstrip(":") in _TOTALS and self.column(index).count(cell) == 1:
            raise self.error(f"this looks like a row of totals ({cell!r}); delete it", -1)

    def names(self, cells: Sequence[str], letter_case: str) -> dict[str, str]:
        """The name that each distinct cell stands for."""
        counts = Counter(cells)
        if letter_case == "auto":
            common: dict[str, str] = {}
            for cell in (cell for cell, count in counts.items() if count > 1):
                if (other := common.setdefault(label(cell), spelling(cell))) != spelling(cell):
                    problem = f"{other!r} and {cell!r} could be one name or two"
                    raise self.error(f"{problem}; set `letter_case` to ignore or keep")
        return {cell: spelling(cell) if letter_case == "keep" else label(cell) for cell in counts}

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

    def filled(self, indices: Sequence[int], titles: Sequence[str], decimal: str) -> np.ndarray:
        """(row, column) numbers, among which there may be no gap."""
        columns = [self.column(at) for at in indices]
        mark = self.decimal_mark(columns, decimal)
        values = np.column_stack(
            [
                self.numbers(cells, mark, titles[at])
                for at, cells in zip(indices, columns, strict=True)
            ]
        )
        for row, column in np.argwhere(np.isnan(values))[:1]:
            raise self.error("there is a gap; write 0 for none", row, titles[indices[column]])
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
    if text.startswith("%%MatrixMarket"):
        raise LeewayError(f"{path} is in Matrix Market format; save it as .npy or as an edge list.")
    separator = separator or max(_SEPARATORS, key=lambda each: _fit(text[: 2**20], each))
    text, first_line = _without_comments(text, separator, path)
    rows, lines, widths = [], [], []
    try:
        for line, cells in _split(text, separator):
            if "\n" in "".join(cells) and _swallowed_rows(cells, separator):
                raise LeewayError(f"{path}, row {line}: a quote is opened and not closed")
            row = [cell.strip() for cell in cells]
            while not row[-1]:
                row.pop()
            rows.append(row)
            lines.append(line)
            widths.append(len(cells))
    except csv.Error as error:
        raise LeewayError(
            f"{path} is not a table ({error}); look for an unclosed quote."
        ) from error
    if not rows:
        raise LeewayError(f"{path} is empty.")
    return Sheet(path, separator, rows, lines, widths, bisect_left(lines, first_line))


def _without_comments(text: str, separator: str, path: Path) -> tuple[str, int]:
    """Comments at the top lose their mark, since one may be the header. Later ones are blanked.

    Also returns the number of the first line that is no comment.
    """
    top = re.match(rf"(?:[ \t]*(?:(?:{_MARK}|%).*)?\n)*", text)
    assert top
    head, rest = re.sub(r"(?m)^[ \t]*[#%]+", "", top[0]), text[top.end() :]
    rest = re.sub(rf"(?m)^ *{_MARK}.*" if separator == " " else r"(?m)^# .*", "", rest)
    marked = list(re.finditer(rf"(?m)^{_MARK}", rest))
    if 0 < 2 * len(marked) < rest.count("\n") - 1:
        line = (head + rest[: marked[0].start()]).count("\n") + 1
        raise LeewayError(
            f"{path}, row {line}: this could be a comment or data; delete it, or quote its first"
            " value"
        )
    return head + rest, head.count("\n") + 1


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that holds anything, with the line on which it starts."""
    text = re.sub(r'(?m)^""$', "NA", text)  # how pandas writes a gap in a single column
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if "".join(cells).strip() and not cells[0].startswith("```"):
            yield line, cells
        line = reader.line_num + 1


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell holds whole lines of the table, as it does after an unclosed quote."""
    return any(
        "\n" in cell.strip()
        and cell.count(separator) >= cell.strip().count("\n") * max(1, len(cells) - 1)
        for cell in cells
    )


def _fit(text: str, separator: str) -> float:
    """How much the first rows look like a table of numbers when split this way."""
    if separator == " " and " " not in text:
        return 0  # tabs alone are tabs, between which a cell may be empty
    try:
        rows = [cells for _, cells in islice(_split(text, separator), 200)]
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    cells = [cell.strip() for row in rows for cell in row[:50] if cell.strip()]
    even = widths.most_common(1)[0][1] / len(rows)
    return even + sum(map(is_number, cells)) / len(cells)


def check_size(path: Path, cells: int) -> None:
    if not 2 <= cells <= 8192:
        raise LeewayError(f"{path} has {cells} cells; a network may have 2 to {8192}.")
