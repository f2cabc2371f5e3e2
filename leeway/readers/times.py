"""A column of times, as numbers or as dates in every format that fits."""

import re
import warnings
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd

from leeway.errors import LeewayError
from leeway.readers.fields import is_gap, is_number
from leeway.readers.sheets import HEAD, Sheet

_ADVICE = "write dates as 2024-01-31"
_YEAR = r"(?:1[6-9]|20)\d\d"
_DAY_AND_MONTH = r"(?:0?[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])"
_NO_DECIMAL = re.compile(rf"\d\d?\.{_YEAR}|{_DAY_AND_MONTH}")  # such as week 52.2020, or 29.02
_NUMBERS_THAT_ARE_DATES = {
    rf"\d\d?\.{_YEAR}": "%m.%Y",
    rf"{_YEAR}\.\d\d?": "%Y.%m",
    _DAY_AND_MONTH: "%d.%m",
    rf"{_YEAR}\d\d": "%Y%m",
    rf"{_YEAR}\d{{4}}": "%Y%m%d",
    rf"{_YEAR}\d{{6}}": "%Y%m%d%H",
    rf"{_YEAR}\d{{8}}": "%Y%m%d%H%M",
}
# These are tried with spaces for the punctuation.
_DAYS = ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %Y", "%d %b %y"]
_DAYS += ["%b %d %Y", "%Y %b %d", "%b %Y", "%b %y", "%Y %b", "%m %Y", "%Y %m", "%Y%m%d", ""]
_CLOCKS = ["", "%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = [f"{day} {clock}".strip() for day, clock in product(_DAYS, _CLOCKS) if day or clock]


def read_times(sheet: Sheet, column: int) -> list[np.ndarray]:
    """Each reading of the column. They sort alike."""
    fields = sheet.fields[:, column]
    readings = _as_dates(fields)
    whole = [dates for dates in readings if not np.isnat(dates).any()]
    if not whole:
        sheet.refuse(np.array(list(map(is_gap, fields))), column, "the time is missing")
        if is_number(fields[0]) and not all(map(_NO_DECIMAL.fullmatch, fields[:HEAD])):
            return [sheet.numbers(column, sheet.decimal_mark([column]), None)]
        row = max((np.isnat(dates).argmax() for dates in readings), default=0)
        raise sheet.error(f"{fields[row]!r} is not a date; {_ADVICE}", row, column)
    whole = [dates for dates in whole if _is_in_order(dates)] or whole
    if len({np.unique(dates, return_inverse=True)[1].tobytes() for dates in whole}) > 1:
        raise sheet.error(f"the day or the month could come first; {_ADVICE}", None, column)
    dates = whole[0]
    falls = np.r_[False, dates[1:] < dates[:-1]]
    lacks_year = (pd.DatetimeIndex(dates).year == 1900).all()  # which is pandas' default
    if lacks_year and falls.sum() == 1 and dates[-1] < dates[0]:
        sheet.refuse(falls, column, f"{{}} seems to pass midnight or the new year; {_ADVICE}")
    return whole


def likely_times(sheet: Sheet, column: int, allow_numbers: bool) -> list[np.ndarray]:
    """The same, or none for a column of something else. Gaps repeat the time above."""
    fields = sheet.fields[:, column]
    first = next((field for field in fields[:HEAD] if not is_gap(field)), "")
    is_decimal = re.fullmatch(r"\d\d?\.\d\d|\d+\.\d", first)  # 3.12 needs a title to be a date
    if first and (allow_numbers or (not is_decimal and _as_dates(np.array([first], object)))):
        filled = ~np.array(list(map(is_gap, fields)))
        above = np.maximum(filled.cumsum() - 1, 0)
        with suppress(LeewayError):
            return [times[above] for times in read_times(sheet[filled], column)]
    return []


def _is_in_order(dates: np.ndarray) -> bool:
    return bool((dates[1:] >= dates[:-1]).all() or (dates[1:] <= dates[:-1]).all())


def _as_dates(fields: np.ndarray) -> list[np.ndarray]:
    """The dates under each format that fits the first field, with NaT where it fits no other."""
    text = pd.Series(fields, dtype=object)
    if is_number(fields[0]):
        forms = _NUMBERS_THAT_ARE_DATES.items()
        return _read(text, [form for shape, form in forms if text[:99].str.fullmatch(shape).all()])
    if readings := _read(text, ["ISO8601"]):
        return readings
    plain = text.str.replace(r"[-/., ]+", " ", regex=True)
    plain = plain.str.replace(r"\b([A-Za-z]{3})[a-z]+", r"\1", regex=True)
    quarters = plain.str.extract(r"(?i)^(?=.*Q([1-4]))(?=.*?(\d{4}) ?(?:Q|$)).{6,7}$")
    if quarters[0].notna().all():
        plain = quarters[1] + " " + (quarters[0].astype(int) * 3).astype(str)
    with warnings.catch_warnings(action="ignore"):  # that the day does not come where it was asked
        guess = pd.tseries.api.guess_datetime_format
        guesses = [guess(fields[0], dayfirst=first) for first in (False, True)]
    return _read(plain, _FORMATS) or _read(text, [*filter(None, guesses), "%YM%m", "%d%b%Y"])


def _read(text: pd.Series, formats: list[str]) -> list[np.ndarray]:
    readings = []
    for form in formats:
        if pd.to_datetime(text[:1], format=form, errors="coerce", utc=True).notna().all():
            dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
            if "%y" in form:  # 68 is read as 2068 and 69 as 1969, which would tear a series
                dates = dates.mask(dates.dt.year > 2060)
            readings.append(dates.dt.tz_localize(None).to_numpy())
    return readings
