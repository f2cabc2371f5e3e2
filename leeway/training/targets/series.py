"""The order of a table's rows in time, and the gaps that no lag may cross."""

import re
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from leeway.readers.columns import Columns

_CALENDAR = {"year", "yr", "jahr", "date"}
_COUNTERS = {"time", "timestamp", "t", "step", "frame", "day", "week", "month", "quarter", "hour"}
_UNIT = re.compile(r" *[(\[].*|[ _](m?s|sec|seconds|min|h)$")  # as in Time (s) and time_ms


def in_time_order(
    columns: "Columns", groups: np.ndarray, time: str, has_lags: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows by group and time, and each reading of their times."""
    from leeway.readers.times import read_times

    readings = read_times(columns.sheet, columns.place[time])
    rows = np.lexsort([readings[0], groups])
    repeats = (np.diff(readings[0][rows]).astype(float) == 0) & _same_group(groups[rows])
    if has_lags and repeats.any():
        problem = "this time comes twice, so lags would mix series"
        advice = "set `group` to what tells them apart"
        row = rows[1:][repeats][0]
        raise columns.sheet.error(f"{problem}; {advice}", row, columns.place[time])
    return rows, [times[rows] for times in readings]


def in_file_order(
    columns: "Columns", groups: np.ndarray, not_times: list[int], look_for_times: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The same for a series without `time`, whose times another column may give all the same."""
    rows = np.argsort(groups, kind="stable")
    clock = _clock(columns, not_times, rows, groups) if look_for_times else []
    empty = np.diff(columns.sheet.empty_above)
    if not clock and len(empty):
        # Some programs write an empty row after every row.
        skips = (empty > empty.min()) & _same_group(groups)
        problem = "the empty row above may be a missing step; write NA for each of its values"
        columns.sheet.refuse(np.r_[False, skips], None, f"{problem}, delete it, or set `time`")
    return rows, [times[rows] for times in clock]


def _clock(
    columns: "Columns", not_times: list[int], rows: np.ndarray, groups: np.ndarray
) -> list[np.ndarray]:
    """The readings of a likely column of times that always rises. One that falls is refused."""
    from leeway.readers.times import likely_times

    titles = [_UNIT.sub("", title.casefold()) for title in columns.sheet.titles[:100]]
    likely = {
        column: readings
        for column, title in enumerate(titles)
        if column not in not_times
        and (readings := likely_times(columns.sheet, column, title in _CALENDAR | _COUNTERS))
    }

    def steps(readings: list[np.ndarray]) -> set[int]:
        """Their signs."""
        differences = np.diff(readings[0][rows]).astype(float)[_same_group(groups[rows])]
        return set(np.unique(np.sign(differences)))

    signs = {column: steps(readings) for column, readings in likely.items()}
    one_rises = any(own - {0} == {1} for own in signs.values())
    for column, own in signs.items():
        # Counters such as the month start again, and dates such as a birthday are not the series'.
        is_jumbled = {-1, 1} <= own and titles[column] not in _COUNTERS and not one_rises
        if own - {0} == {-1} or is_jumbled:
            name = columns.sheet.titles[column]
            advice = "sort them" if 0 in own else f"set `time: {name!r}` to sort them"
            problem = f"the rows are not oldest first; {advice}, or set `time: false` to keep them"
            raise columns.sheet.error(problem, None, column)
    parts = {titles[column]: readings[0] for column, readings in likely.items()}
    clocks = [*likely.values(), *_dates_from_parts(parts)]
    return next((readings for readings in clocks if steps(readings) == {1}), [])


def _dates_from_parts(parts: dict[str, np.ndarray]) -> list[list[np.ndarray]]:
    import pandas as pd

    numbers = {key: parts[key] for key in parts.keys() & {"year", "month", "day", "hour"}}
    if {"year", "month"} <= numbers.keys() and all(n.dtype == float for n in numbers.values()):
        return [[pd.to_datetime(pd.DataFrame({"day": 1} | numbers), errors="coerce").to_numpy()]]
    return []


def gaps(readings: list[np.ndarray], groups: np.ndarray, longest_step: float | None) -> np.ndarray:
    """Whether a gap lies before each row. Dates that read two ways are read with fewer gaps."""
    within, found = _same_group(groups), []
    for times in readings:
        is_gap = np.zeros(len(groups), bool)
        numbers = times
        if times.dtype.kind == "M":
            numbers = (times - times.min()) / np.timedelta64(1, "D")
        if longest_step:
            is_gap[1:][within] = np.diff(numbers)[within] > longest_step * (1 + 1e-6)
        elif within.any():
            steps = np.diff(numbers - _days_closed(times))[within]
            is_gap[1:][within] = steps > _longest(steps, groups[1:][within])
        found.append(is_gap)
    return min(found, key=np.count_nonzero, default=np.zeros(len(groups), bool))


def _days_closed(times: np.ndarray) -> np.ndarray | int:
    """How many days before each time fall on days of the week that never have a row."""
    are_dates = times.dtype.kind == "M"
    if not are_dates and (times % 1).any():  # whole numbers may count days, as spreadsheets do
        return 0
    days = (times if are_dates else times.astype(int)).astype("datetime64[D]")
    closed = np.bincount((days.astype(int) + 3) % 7, minlength=7) == 0  # from Monday
    weeks = np.ptp(days).astype(int) / 7
    if weeks < 3:  # too short to tell a habit, other than weekends, from a missing day
        closed = np.array([False] * 5 + [are_dates and closed[5:].all()] * 2)
    if not closed.any() or len(np.unique(days)) < 1.5 * weeks:  # sparse rows miss days by chance
        return 0
    return np.busday_count(days.min(), days, weekmask=closed.tolist())


def _longest(steps: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The longest step that is no gap. A group with enough rows is judged by its own pace."""
    import pandas as pd

    def limit(keys: np.ndarray) -> np.ndarray:
        by_key = pd.Series(steps).groupby(keys)
        usual = by_key.quantile(0.5, interpolation="lower")[keys].to_numpy()
        is_usual = pd.Series(abs(steps - usual) <= 0.11 * usual)  # as February is
        is_regular = is_usual.groupby(keys).transform("mean").to_numpy() > 0.5
        long = by_key.quantile(0.9, interpolation="lower")[keys].to_numpy()
        return np.where(is_regular, 1.5 * usual, 10 * long)

    is_large = np.bincount(groups)[groups] >= 5
    return np.where(is_large, limit(groups), limit(np.zeros_like(groups)))


def _same_group(groups: np.ndarray) -> np.ndarray:
    """For each row after the first. Rows without a group are in none."""
    return (np.diff(groups) == 0) & (groups[1:] >= 0)
