"""Numbers as they appear in the report's sentences."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

Tables = dict[str, pd.DataFrame]
Answers = dict[str, list[str]]  # for each question: a verdict, and then the numbers behind it


def number(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    if np.isinf(value):
        return "never" if value > 0 else "none"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"


def as_set(setting: object) -> str:
    """A setting's value, as one would write it in a config."""
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


def estimate(row: pd.Series, percent: bool = False) -> str:
    """A row's estimate, with its 95% interval if it has one."""
    middle, low, high = (
        f"{row[key]:.1%}" if percent and np.isfinite(row[key]) else number(row[key])
        for key in ("estimate", "low", "high")
    )
    return middle if np.isnan(row["low"]) else f"{middle} [{low}, {high}]"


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
