"""Every way to read a column as dates."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from leeway.readers.fields import is_number

# Numbers that are dates: 01.2020, 2020.01, 202001, 20200131 and 202001311200.
_YEAR = r"(?:1[6-9]|20)\d\d"
_NUMERIC = {
    rf"\d\d?\.{_YEAR}": "%m.%Y",
    rf"{_YEAR}\.\d\d": "%Y.%m",
    rf"{_YEAR}\d\d": "%Y%m",
    rf"{_YEAR}\d{{4}}": "%Y%m%d",
    rf"{_YEAR}\d{{8}}": "%Y%m%d%H%M",
}
# These are tried with spaces for the punctuation.
_DAYS = ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %Y", "%d %b %y"]
_DAYS += ["%b %d %Y", "%Y %b %d", "%b %Y", "%b %y", "%Y %b", "%m %Y", "%Y %m", "%Y%m%d", ""]
_CLOCKS = ["", "%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = [f"{day} {clock}".strip() for day, clock in product(_DAYS, _CLOCKS) if day or clock]


def date_readings(fields: np.ndarray) -> list[np.ndarray]:
    """The dates under each format that fits the first field, with NaT where it fits no other."""
    text = pd.Series(fields, dtype=object)
    if is_number(fields[0]):
        fitting = [
            form for pattern, form in _NUMERIC.items() if text[:99].str.fullmatch(pattern).all()
        ]
        return _read(text, fitting)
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
    return _read(plain, _FORMATS) or _read(text, [*filter(None, guesses), "%YM%m"])


def _read(text: pd.Series, formats: list[str]) -> list[np.ndarray]:
    readings = []
    for form in formats:
        if pd.to_datetime(text[:1], format=form, errors="coerce", utc=True).notna().all():
            dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
            if "%y" in form:  # 68 is read as 2068 and 69 as 1969, which would tear a series
                dates = dates.mask(dates.dt.year > 2060)
            readings.append(dates.dt.tz_localize(None).to_numpy())
    return readings
