"""The animals' curves, and the cell of the network that they are set beside."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.report.wording import cell_name, time_unit
from leeway.report.prose import Tables, number, rows


def animal_table(results: xr.Dataset) -> pd.DataFrame:
    times = results["animal_reaction_time"]
    columns = {
        name: results[f"animal_{name}"] for name in ("accuracy", "slope", "slope_error", "bias")
    }
    columns["trials"] = results["animal_trial_count"].sum("side")
    columns |= {f"time_{each}": times.sel(outcome=each, drop=True) for each in ("right", "wrong")}
    table = xr.Dataset(columns).to_dataframe().reset_index()
    return table.rename(columns={"animal_coherence": "coherence"}).query("trials > 0")


def pooled(tables: Tables) -> pd.DataFrame:
    return rows(tables["animals"], animal=tables["animals"]["animal"].iloc[0])


def nearest_cell(tables: Tables) -> pd.Series:
    """The one whose median slope is closest to that of all the animals together."""
    slopes = rows(tables["cells"], quantity="slope")
    return slopes.iloc[(slopes["estimate"] - pooled(tables)["slope"].iloc[0]).abs().argmin()]


def reactions_there(tables: Tables) -> pd.DataFrame:
    cell = nearest_cell(tables)
    return rows(tables["reactions"], gain=cell["gain"], noise=cell["noise"])


def clock(tables: Tables) -> tuple[float, float] | None:
    """The scale and delay that best turn the network's times of right choices into theirs."""
    ours = rows(reactions_there(tables), quantity="time, right").dropna(subset="estimate")
    ours, theirs = ours.sort_values("coherence"), pooled(tables).dropna(subset="time_right")
    if ours.empty:
        return None
    times = np.interp(theirs["coherence"], ours["coherence"], ours["estimate"], np.nan, np.nan)
    if len(set(times[shared := ~np.isnan(times)])) < 3:
        return None
    scale, delay = np.polyfit(times[shared], theirs["time_right"][shared], 1)
    return (scale, delay) if scale > 0 else None


def comparison(results: xr.Dataset, tables: Tables) -> list[str]:
    cell, fits = nearest_cell(tables), tables["animals"].drop_duplicates("animal")
    lines = [
        f"The animals' psychometric slope is {number(fits['slope'].iloc[0])}, and the network's"
        f" nearest is {number(cell['estimate'])}, at {cell_name(cell)}.",
        "This assumes that a coherence means the same to both. The network's slope also grows with"
        " the number of frames in its trial, so a match is no evidence of a shared mechanism",
    ]
    if fitted := clock(tables):
        lines.append(
            f"Reaction times are matched by taking the animals' to be {number(fitted[1])} plus"
            f" {number(fitted[0])} times the network's, in {time_unit(results)}. Both numbers are"
            " fitted, so only the curves' shapes can be compared"
        )
    return lines + [
        f"{each.animal}: slope {number(each.slope)} with standard error"
        f" {number(each.slope_error)}, and bias {number(each.bias)}"
        for each in fits.head(12).itertuples()
    ]
