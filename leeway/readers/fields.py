"""What the text in one cell of a table stands for."""

import re
import unicodedata

_GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


def spelling(cell: str) -> str:
    """A name without extra spaces. 7 and 7.0 are the same name."""
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(unicodedata.normalize("NFKC", cell).split()))


def label(cell: str) -> str:
    """The form in which names are compared: their spelling, without letter case."""
    return spelling(cell).casefold()


def is_gap(cell: str, among_numbers: bool = True) -> bool:
    return cell.lower() in _GAPS or (among_numbers and cell in ("-", "."))


def is_number(cell: str) -> bool:
    return to_number(cell, ".") is not None or to_number(cell, ",") is not None


def is_meant_as_number(cell: str) -> bool:
    """Also 10%, $1.50 and (3), which must get an error instead of becoming categories."""
    return is_number(cell) or bool(re.fullmatch(r"\W{0,2}\d[\d.,]*\W{0,2}", cell))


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


def counts_up(cells: list[str]) -> bool:
    """Whether these are row or column numbers, from 0 or from 1."""
    return any(cells == [str(start + k) for k in range(len(cells))] for start in (0, 1))
