"""Opening a dataset of any released format as one of the current format."""

from pathlib import Path

import numpy as np
import xarray as xr

from leeway import FORMAT_VERSION, __version__
from leeway.errors import LeewayError
from leeway.store.datasets import read_dataset


def load(path: str | Path) -> xr.Dataset:
    """A dataset from this or any earlier version of Leeway, checked and brought up to date."""
    path = Path(path).expanduser()
    results = read_dataset(path)
    written = results.attrs.get("format_version")
    if not isinstance(written, np.integer) or written < 1:
        raise LeewayError(
            f"{path} has no valid format_version, so it is not one of Leeway's datasets, or it was"
            " saved without their attributes. Give a file from results/training, results/decision"
            " or results/evolution, or open this one with xarray.load_dataset."
        )
    if written > FORMAT_VERSION:
        raise LeewayError(
            f"{path} has format {written}, and Leeway {__version__} reads formats up to"
            f" {FORMAT_VERSION}. Upgrade Leeway to open it."
        )
    for old in range(written, FORMAT_VERSION):
        results = _MIGRATIONS[old](results).assign_attrs(format_version=old + 1)
    return results


def _from_1(results: xr.Dataset) -> xr.Dataset:
    """Format 1 listed devices, engines and libraries, but not which seeds came from which."""
    return results.assign_attrs(origins="[]")


_MIGRATIONS = {1: _from_1}
