"""A file's fields in rows and columns, read as a header, names or numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from leeway.config.formats import TextFormat
from leeway.errors import LeewayError
from leeway.readers.fields import counts_up, is_gap, is_word, label, spelling, to_number

HEAD = 200  # the first rows, among which a header is looked for
_TRUTHS = {"true": "1", "false": "0"}
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class Sheet:
    """The rows that hold anything."""

    file: TextFormat
    fields: np.ndarray  # (row, column) strings
    rows: np.ndarray  # what messages call each row
    empty_above: np.ndarray  # the number of empty rows above each
    titles: tuple[str, ...] = ()
    separator: str = ","
    head: Sequence[str] = ()  # the first lines as text
    comments: Sequence[int] = ()  # places in the file, from 0

    def __getitem__(self, part: Any) -> "Sheet":
        rows, empty = self.rows[part], self.empty_above[part]
        return replace(self, fields=self.fields[part], rows=rows, empty_above=empty)

    def row(self, at: int) -> list[str]:
        """Without its trailing empty fields."""
        return self.fields[at, : np.flatnonzero(self.fields[at])[-1] + 1].tolist()

    def is_comment(self, at: int) -> bool:
        return self.rows[at] - 1 in self.comments

    def error(self, problem: str, row: int | None = None, column: int | None = None) -> LeewayError:
        place = "" if column is None else f", column {self.titles[column] or column + 1}"
        place += "" if row is None else f", row {self.rows[row]}"
        return LeewayError(f"{self.file.path}{place}: {problem}")

    def refuse(self, wrong: np.ndarray, column: int | None, problem: str) -> None:
        """Raises for the first wrong row, if there is one. `{}` stands for its field."""
        for row in np.flatnonzero(wrong)[:1]:
            field = self.fields[row, column or 0]
            raise self.error(problem.replace("{}", repr(field)), row, column)

    def under_header(self, found: int | None) -> "Sheet":
        """The data, titled as the setting says, or else by the row that was found, if any."""
        header = self.file.header
        if header != "auto":
            found = None
        if header and isinstance(header, int):
            if header not in self.rows[:HEAD]:
                raise self.error(f"`header` is {header}, but that row is empty or too far down")
            found = int(np.argmax(self.rows == header))
        body = self[0 if found is None else found + 1 :]
        body = body[int(np.isin(body.rows - 1, self.comments).sum()) :]
        if not len(body.rows):
            raise self.error("there are no rows of data")
        filled = body.fields.astype(bool)
        widths = filled.shape[1] - filled[:, ::-1].argmax(1)
        if found is None:
            titles = header if isinstance(header, list) else [""] * widths.max()
        else:
            titles = self.row(found)
            if self.head[self.rows[found] - 1].rstrip(' "').endswith(self.separator):
                titles += [""] * (widths.max() - len(titles))
            elif np.median(widths) == len(titles) + 1 and _are_row_names(body, titles):
                titles = ["", *titles]  # R's header has no place for them
        for row in np.flatnonzero(widths > len(titles))[:1]:
            advice = f"quote values that hold a {self.separator!r}"
            if np.median(widths) > len(titles):
                advice = f"set `header` to a list of {widths.max()} names, or set `separator`"
            problem = f"there are {widths[row]} values for {len(titles)} columns; {advice}"
            raise body.error(problem, row)
        if len(titles) > filled.shape[1]:
            raise self.error(f"`header` has {len(titles)} names for {widths.max()} columns")
        if (
            found is not None and len(titles) > 1 and all(map(is_word, titles[1:]))
        ):  # as where files were joined
            alike = body[body.fields[:, 1] == titles[1]]
            repeats = (alike.fields[:, : len(titles)] == titles).all(1)
            alike.refuse(repeats, None, "this repeats the header; delete it")
        column = filled[-1].argmax()
        last = body.fields[-1, column]
        if label(last).rstrip(":") in _TOTALS and (body.fields[:, column] == last).sum() == 1:
            raise body.error(f"this looks like a row of totals ({last!r}); delete it", -1)
        return replace(body, fields=body.fields[:, : len(titles)], titles=tuple(titles))

    def names(self, fields: np.ndarray, letter_case: str) -> tuple[list[str], np.ndarray]:
        """The distinct names in order, and each field's index among them."""
        index, distinct = pd.factorize(fields.ravel())
        common: dict[str, str] = {}
        for field in distinct[np.bincount(index) > 1] if letter_case == "auto" else []:
            if (other := common.setdefault(label(field), spelling(field))) != spelling(field):
                problem = f"{other!r} and {field!r} could be one name or two"
                raise self.error(f"{problem}; set `letter_case` to ignore or keep")
        names = np.array(list(map(spelling if letter_case == "keep" else label, distinct)), object)
        place, names = pd.factorize(names, sort=True)
        return names.tolist(), place[index].reshape(fields.shape)

    def codes(self, column: int) -> list[str] | None:
        """The column's codes for a missing value, if the settings speak of it."""
        if not isinstance(self.file.missing, dict):
            return self.file.missing
        by_label = {label(title): codes for title, codes in self.file.missing.items()}
        return by_label.get(label(self.titles[column]))

    def decimal_mark(self, columns: list[int]) -> str:
        """The setting, or else the only mark that fits the numbers in these columns."""
        if self.file.decimal != "auto":
            return self.file.decimal
        if self.separator != ";" and not any("," in "".join(self.fields[:, k]) for k in columns):
            return "."
        doubtful, marks = None, set()
        for field in pd.unique(self.fields[:, columns].ravel("F")):
            fitting = [mark for mark in ".," if to_number(field, mark) is not None]
            if len(fitting) == 1:
                marks.add(fitting[0])
            elif fitting and not doubtful and {".", ","}.intersection(field):
                doubtful = field
        if doubtful and len(marks) != 1:
            problem = f"{doubtful} could have a decimal mark or a thousands mark"
            wrong = (self.fields[:, columns] == doubtful).any(1)
            self.refuse(wrong, None, f"{problem}; set `decimal` to '.' or ','")
        return "," if marks == {","} else "."

    def numbers(self, column: int, mark: str, codes: list[str] | None) -> np.ndarray:
        """A column's values, with NaN for gaps and for the codes."""
        fields, codes, values = self.fields[:, column], codes or [], None
        if mark == ".":
            with suppress(ValueError):
                values = fields.astype(float)
        if values is None:
            index, distinct = pd.factorize(fields)
            texts = set(map(str.casefold, codes))
            gaps = np.array([is_gap(field) or field.casefold() in texts for field in distinct])
            numbers = [to_number(_TRUTHS.get(field.lower(), field), mark) for field in distinct]
            values = np.array(numbers, float)[index]
            problem = "{} is not a number; correct it, or list it in `missing`"
            self.refuse(np.isnan(values) & ~gaps[index], column, problem)
        coded = [to_number(code, "." if "." in code else ",") for code in codes]
        values[np.isin(values, np.array(coded, float))] = np.nan
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise self.error(f"{fields[row]} is infinite; list it in `missing`", row, column)
        return values


def _are_row_names(body: Sheet, titles: list[str]) -> bool:
    """Whether the first column holds them."""
    first = body.fields[:, 0].tolist()
    are_words = len(set(first)) == len(first) and all(map(is_word, first))
    return are_words or first == titles or (first[0] == "1" and counts_up(first))
