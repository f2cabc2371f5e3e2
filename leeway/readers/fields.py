"""What the text in one field of a table stands for."""

import re
import unicodedata
from collections.abc import Sequence

GAPS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"}


def spelling(field: str) -> str:
    """A name without extra spaces. 7 and 7.0 are the same name."""
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(unicodedata.normalize("NFKC", field).split()))


def label(field: str) -> str:
    """The form in which names are compared: their spelling, without letter case."""
    return spelling(field).casefold()


def words(title: str) -> list[str]:
    """Of a title such as pre_type or preType."""
    return label(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", title)).split()


def is_gap(field: str) -> bool:
    """Among numbers, where - and . are gaps too."""
    return field.lower() in GAPS or field in ("-", ".")


def is_number(field: str) -> bool:
    return to_number(field, ".") is not None or to_number(field, ",") is not None


def is_word(field: str) -> bool:
    return not (is_number(field) or is_gap(field) or field.lower() in ("true", "false"))


def to_number(field: str, mark: str) -> float | None:
    other = "," if mark == "." else "."
    if other in field or " " in field or "'" in field:
        if not re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{other} ']\d{{3}})+([{mark}]\d*)?", field):
            return None
        field = re.sub(f"[{other} ']", "", field)
    try:
        return None if "_" in field else float(field.replace(",", "."))
    except ValueError:
        return None


def counts_up(fields: Sequence[str]) -> bool:
    """Whether these are row or column numbers, from 0 or from 1."""
    return any(all(field == str(k) for k, field in enumerate(fields, start)) for start in (0, 1))
