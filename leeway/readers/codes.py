"""Numbers that seem to be codes for a missing value, and not measurements."""

import numpy as np
import pandas as pd

from leeway.readers.sheets import Sheet

_REPEATED_DIGITS = [int(digit * count) for digit in "789" for count in range(3, 10)]
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 10) for part in range(1, 5)]
_USUAL = [99, *_REPEATED_DIGITS, *_NINES, 32767, 32768, 65535]


def refuse_codes(sheet: Sheet, columns: list[int], values: np.ndarray, any_repeat: bool) -> None:
    known = sheet.codes(columns[0])
    if known == [] or (known and isinstance(sheet.file.missing, dict)):
        return
    codes = _likely_codes(values, any_repeat)
    for row, at in np.argwhere(np.isin(values, codes))[:1] if codes else []:
        listed = ", ".join([*(known or []), *(str(code).removesuffix(".0") for code in codes)])
        real = f"{{{sheet.titles[columns[0]]!r}: {known or []}}}" if any_repeat else "[]"
        problem = f"{values[row, at]:.15g} may be a code for a missing value"
        advice = f"if so, set `missing: [{listed}]`, and if it is real, `missing: {real}`"
        if sheet.file.missing:
            advice += ". Either way, keep the codes that other columns have"
        raise sheet.error(f"{problem}; {advice}", row, columns[at])


def _likely_codes(values: np.ndarray, any_repeat: bool) -> list[float]:
    """A code has a usual form, or is negative and repeated; and it lies apart from the rest."""
    distinct = np.sort(pd.unique(values.ravel("K")))
    distinct = distinct[~np.isnan(distinct)]
    usual = np.isin(abs(distinct), _USUAL) & ((distinct < 0) | (distinct > 10))  # 9.99 is a price
    if not ((abs(distinct) > 1e12) & (abs(distinct) < 1e20)).any():
        usual |= abs(distinct) >= 1e20
    suspect = usual.copy()
    if any_repeat and len(distinct) > 5 and distinct[0] < 0 and (values == distinct[0]).sum() > 1:
        suspect[0] = True
    rest, codes = distinct[~suspect], []
    for at in np.flatnonzero(suspect)[:20] if len(rest) > 1 else []:
        value, span = distinct[at], rest[-1] - rest[0]
        if value < 0 <= rest[0]:
            apart = rest[:10][-1] - rest[0]  # a quantity that is never negative
        elif value < 0:
            apart = span / 2 if usual[at] else 3 * span
        else:
            apart = span if (values == value).sum() > 1 else 10 * span  # for long tails
        if max(rest[0] - value, value - rest[-1]) > apart:
            codes.append(value)
    return codes
