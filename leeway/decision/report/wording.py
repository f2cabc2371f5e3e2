"""How the report names a cell, a time and a readout."""

import pandas as pd
import xarray as xr

_READOUTS = {
    "own": "its own output",
    "fitted": "a readout fitted in each cell",
    "random": "a random readout",
    "unit": "one unit's sign",
}


def cell_name(row: pd.Series) -> str:
    return f"gain {row['gain']:g} and noise {row['noise']:g}"


def time_unit(results: xr.Dataset) -> str:
    return {"tau": "τ", "tick": "ticks"}[results["lag"].attrs["units"]]


def in_time(results: xr.Dataset, time: float) -> str:
    return f"{time:g} {time_unit(results).removesuffix('s' if time == 1 else '')}"


def readout_name(results: xr.Dataset) -> str:
    return _READOUTS[results.attrs["readout"]]
