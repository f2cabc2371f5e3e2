"""Numbers as they appear in the report's sentences."""

import json
from collections.abc import Iterable, Sequence
from math import comb

import numpy as np
import pandas as pd

from leeway.stats.intervals import FEWEST_SEEDS

Tables = dict[str, pd.DataFrame]
Answers = dict[str, list[str]]  # for each question: a verdict, and then the numbers behind it


def number(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    if np.isinf(value):
        return "never" if value > 0 else "none"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"


def readable(setting: object) -> str:
    """A setting's value, much as one would write it in a config."""
    match setting:
        case float():
            return f"{setting:g}"
        case bool() | None:
            return json.dumps(setting)
        case [int(first), _, _, *_, int(last)] if setting == list(range(first, last + 1)):
            return f"{first} to {last}"
        case list():
            return f"[{', '.join(map(readable, setting))}]"
        case dict():
            return ", ".join(f"{key}: {readable(part)}" for key, part in setting.items())
    return str(setting)


def in_a_row(settings: Sequence[object]) -> str:
    return listing(map(readable, settings), most=len(settings))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentences(*parts: object) -> str:
    """Those that are text, so that `condition and "A sentence."` is said only where it holds."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """As text, with three significant figures. What is undefined is left blank."""

    def field(value: object) -> str:
        if pd.isna(value):
            return ""
        return number(value) if isinstance(value, float) and np.isfinite(value) else str(value)

    return table.astype(object).map(field)


def estimate(row: pd.Series, percent: bool = False) -> str:
    """A row's estimate, with its 95% interval, and a word where that could read as too exact."""
    middle, low, high = (
        f"{row[key]:.1%}" if percent and np.isfinite(row[key]) else number(row[key])
        for key in ("estimate", "low", "high")
    )
    if np.isnan(row["low"]):
        return middle
    ends = "tied" if row["low"] == row["high"] else f"{low}, {high}"
    # In a sweep's table, the rows over pairs have no count of seeds, and the others none of pairs.
    seeds, pairs, few = row.get("seeds"), row.get("pairs"), ""
    if pd.notna(seeds):
        few = f"; only {seeds:g} seeds" if seeds < FEWEST_SEEDS else ""
    elif pd.notna(pairs) and pairs < comb(FEWEST_SEEDS, 2):
        few = f"; only {pairs:g} pairs"
    return f"{middle} [{ends}{few}]"


def rows(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows of a table that have these values."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def row(table: pd.DataFrame, **values: object) -> pd.Series:
    return rows(table, **values).iloc[0]


def listing(items: Iterable[object], most: int = 12) -> str:
    words = list(map(str, items))
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
