"""Delimited text as people really save it, split into a sheet of fields."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from leeway.config.formats import TextFormat
from leeway.errors import LeewayError
from leeway.readers.fields import is_number, is_word, label
from leeway.readers.sheets import HEAD, Sheet

MAX_BYTES = 2**28
_MARK = re.compile(r" *#(?!N/A|[A-Z/0]+[!?])")  # of a comment, and not of a spreadsheet's error


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise LeewayError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for text files.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LeewayError(f"{path} is not UTF-8 text; save it as UTF-8 CSV.") from error


def read_sheet(text: str, file: TextFormat, names: Collection[str], most: tuple[int, int]) -> Sheet:
    """`names` are expected in the header. `most` has the limits on rows and on columns."""
    for lookalike, plain in {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\0": ""}.items():
        text = text.replace(lookalike, plain)
    lines = re.sub(r'\n""(?=\n)', "\nNA", text).split("\n")  # pandas' gap in a single column
    if sum(map(bool, lines)) > most[0] + HEAD:
        raise LeewayError(f"{file.path} has more than {most[0]} rows, which is the limit.")
    separator = {"tab": "\t", "space": " "}.get(file.separator, file.separator)
    if separator == "auto":
        separator = max("\t;| ,", key=lambda each: _fit(lines[:HEAD], each, names))
    comments = _remove_comments(lines, separator, file)
    longest = max(lines, key=lambda line: line.count(separator))
    width = max(len(split(line, separator)) for line in [longest, *lines[:HEAD]])
    if width > most[1] + 4 or width * len(lines) > 2 * MAX_BYTES:  # 4 for columns of labels
        raise LeewayError(f"{file.path} has a row of {width} values; the limit is {most[1]}.")
    try:
        fields = pd.read_csv(
            io.BytesIO("\n".join([*lines, ""]).encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(width + 1),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        ).to_numpy(copy=True)
    except pd.errors.ParserError as error:
        opened = re.search(r"string starting at row (\d+)", str(error))
        place = f", row {int(opened[1]) + 1}" if opened else ""
        raise LeewayError(f"{file.path}{place}: a quote is opened and not closed") from error
    np.frompyfunc(str.strip, 1, 1)(fields, out=fields)
    filled = fields.astype(bool).any(1)
    rows = np.flatnonzero(filled) + 1
    empty = np.cumsum(~filled & ~np.isin(np.arange(len(filled)), comments))[filled]
    fields = fields.T.compress(filled, axis=1).T  # columns stay whole in memory, for speed
    sheet = Sheet(file, fields, rows, empty, (), separator, lines[:HEAD], comments)
    if not len(rows):
        raise LeewayError(f"{file.path} is empty.")
    if len(filled) < len(lines):  # a field holds a line break, or whole rows after a stray quote
        for column in sheet.fields.T:
            swallowed = ["\n" in field and field.count(separator) >= width - 1 for field in column]
            sheet.refuse(np.array(swallowed), None, "a quote is opened and not closed")
    return sheet


def split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _fit(lines: list[str], separator: str, names: Collection[str]) -> tuple[int, float]:
    """How many of the names this separator finds in a row, and how evenly and cleanly it splits."""
    rows = [split(line.lstrip("#% "), separator) for line in lines if line.strip()] or [[]]
    wanted = set(map(label, names))
    found = max(len(wanted.intersection(map(label, row))) for row in rows) if wanted else 0
    if len(wanted) == 1 and separator == "\t" and found:
        return 2, 0  # perhaps the only column, whose values may hold commas and spaces
    rows = [split(line, separator) for line in lines if line.strip()[:1] not in "#%"] or rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Tabs alone are tabs, between which a field may be empty.
    if not widths or (separator == " " and " " not in "".join(lines)):
        return found, -1
    width, count = widths.most_common(1)[0]
    fields = [field for row in rows if len(row) == width for field in row[:50]]
    others = set("\t;|,") - {separator}
    strays = [others.intersection(field) for field in fields if not is_number(field)]
    comma = 1 if separator == " " else 0.5  # commas are at home in text
    untidy = sum(comma if each == {","} else bool(each) for each in strays)
    return found, count / len(rows) - untidy / len(fields)


def _remove_comments(lines: list[str], separator: str, file: TextFormat) -> list[int]:
    """Blanks the comments, and gives their places. At the top, one may be the header."""
    top = next((at for at, line in enumerate(lines) if line.strip()[:1] not in "#%`"), len(lines))
    marked = [at for at, line in enumerate(lines) if _MARK.match(line) or line.startswith("```")]
    plain = [split(line, separator) for line in lines[top:][:HEAD] if not _MARK.match(line)]
    plain = [row for row in plain if row]
    usual = plain[-1] if plain else []
    rows = {at: split(lines[at], separator) for at in marked}
    full = {at: row for at, row in rows.items() if _is_like(row, usual)}
    later = [at for at in full if at > top]
    are_comments = file.comments
    if are_comments is None:
        among_names = any(re.search(r"[^-+\d.,:/ TZe]", row[0]) for row in plain[1:] or plain)
        numbered = all(full[at][0].lstrip("# ").isdigit() for at in later)
        joined = [at for at in later if not lines[at].startswith("# ")]
        if joined and 2 * len(joined) >= len(lines) - top - 2:  # such as colours
            are_comments = False
        elif later and among_names and not numbered:
            problem = "this could be a comment or data; set `comments: true`, or `comments: false`"
            raise LeewayError(f"{file.path}, row {later[0] + 1}: {problem}")
        else:
            are_comments = not (later and among_names)
    comments = [at for at in sorted({*range(top), *marked}) if are_comments or at not in full]
    for at in comments:
        lines[at] = lines[at].lstrip("#% \t") if at < top and "```" not in lines[at] else ""
    return comments


def _is_like(marked: list[str], usual: list[str]) -> bool:
    """Whether a row that starts with # has the shape of the data."""
    lacks_numbers = any(map(is_number, usual[1:])) and all(map(is_word, marked[1:]))
    return len(marked) == len(usual) and marked[0] != "#" and any(marked[1:]) and not lacks_numbers
