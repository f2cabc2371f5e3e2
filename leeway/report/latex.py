"""Tables for a paper."""

import pandas as pd

from leeway.report.prose import rounded

_LONGEST_ON_A_PAGE = 40  # rows


def as_latex(table: pd.DataFrame) -> str:
    """Rounded, with each interval beside its estimate. It needs booktabs and longtable."""
    text = rounded(table)
    if {"estimate", "low", "high"} <= set(table.columns):
        interval = " [" + text["low"] + ", " + text["high"] + "]"
        text["estimate"] += interval.where(text["low"] != "", "")
        text = text.drop(columns=["low", "high"])
    text = text.rename(columns=lambda name: name.replace("_", " "))
    # A row that began with a bracket or a star would be read as part of the line break before it.
    latex = text.to_latex(index=False, escape=True, longtable=len(text) > _LONGEST_ON_A_PAGE)
    return latex.replace("\n[", "\n{}[").replace("\n*", "\n{}*")
