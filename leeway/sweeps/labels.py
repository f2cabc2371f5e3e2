"""What swept values are called: in datasets, in prose and in the names of files."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from leeway.jobs.digest import digest

Point = Mapping[str, Any]  # one value for each swept key, and nothing if no key is swept
SWEPT = "swept_"  # starts the name of a swept key's dimension, and of its column in a table


def text_of(value: Any) -> str:
    """A value much as YAML has it, but that a list such as [16, 16] is 16-16."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}"
        case list() | tuple():
            return "-".join(map(text_of, value)) or "[]"
        case dict():
            return ", ".join(f"{key}: {text_of(part)}" for key, part in value.items())
    return str(value)


def labels_of(values: Sequence[Any]) -> list[Any]:
    """Numbers if all the values are, and otherwise text."""
    are_numbers = all(type(value) in (int, float) for value in values)
    return list(values if are_numbers else map(text_of, values))


def in_words(point: Point) -> str:
    return ", ".join(f"{key.removeprefix(SWEPT)} {text_of(value)}" for key, value in point.items())


def file_stem(point: Point) -> str:
    """Such as hidden=16-16. No other point has it, even where letter case is ignored."""
    parts = []
    for key, value in point.items():
        text = text_of(value)
        plain = re.sub(r"[^a-z0-9_.+-]", "_", text.lower())[-40:]
        parts.append(f"{key}={text}" if plain == text else f"{key}={plain}-{digest(text)[:8]}")
    return ",".join(parts)


def agree(first: Point, second: Point) -> bool:
    """Whether they have the same value of each key that both sweep."""
    return all(text_of(first[key]) == text_of(second[key]) for key in first.keys() & second.keys())
