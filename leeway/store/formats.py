"""Opening a dataset of any released format as one of the current format."""

from pathlib import Path

import numpy as np
import xarray as xr

from leeway import FORMAT_VERSION, __version__
from leeway.errors import LeewayError
from leeway.store.datasets import read_dataset, settings_of

# Variables, and dimensions, that format 1 had under the same name with another meaning.
_REDEFINED_SINCE_1: list[str] = [
    # training
    "shortcut_skill",
    # decision
    *("horizon", "horizon_censored", "decision_time", "responsive"),
    *("spectrum", "dimension", "entropy_rate"),
    # evolution
    *("intake", "parent_learning", "inherited_learning", "parted", "watch_plant", "watch_count"),
]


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
    results.encoding["source"] = str(path.absolute())  # a large model's weights lie near it
    return results


def require_current(results: xr.Dataset) -> None:
    if any(str(name).endswith("_v1") for name in results.variables):
        raise LeewayError(
            "These results are of format 1, which defined some measures otherwise and lacks their"
            " controls. Today's figures need them computed again."
        )


def _from_1(results: xr.Dataset) -> xr.Dataset:
    """Format 1 listed devices, engines and libraries, but not which seeds came from which.

    What it defined otherwise gets the suffix `_v1`, so that it cannot pass for today's variable.
    """
    redefined = {name for name in _REDEFINED_SINCE_1 if name in results}
    if "gain" in results.dims:  # a network's decisions
        settings = settings_of(results)
        results = results.assign_attrs(readout=settings["readout"])
        if settings["kind"] == "evolved":  # its other senses were 0, which alters all that it did
            redefined |= {str(name) for name in results if "gain" in results[name].dims}
    results = results.rename({name: f"{name}_v1" for name in redefined})
    return results.assign_attrs(origins="[]")


_MIGRATIONS = {1: _from_1}
