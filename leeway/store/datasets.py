"""Labelled datasets: building, joining, reading and writing them."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from leeway.errors import LeewayError
from leeway.store import netcdf, on_disk, seals
from leeway.store.files import replacing
from leeway.store.netcdf import is_damaged as is_damaged
from leeway.store.netcdf import recorded_digest as recorded_digest


def quantity(dims: str, values: ArrayLike, long_name: str, units: str = "1") -> xr.Variable:
    """A variable over the dimensions named in `dims`, with the labels that figures use."""
    return xr.Variable(dims.split(), np.asarray(values), {"long_name": long_name, "units": units})


def settings_of(results: xr.Dataset) -> dict[str, Any]:
    return json.loads(results.attrs["settings"])


def join(shards: Sequence[xr.Dataset], dim: str) -> xr.Dataset:
    """Shards side by side along one dimension. Their other coordinates must agree."""
    return xr.concat(
        shards,
        dim,
        data_vars="minimal",
        coords="minimal",
        compat="equals",
        join="exact",
        combine_attrs="override",
    )


def merge(first: xr.Dataset, *others: xr.Dataset) -> xr.Dataset:
    """The variables of several datasets, with the attributes of the first."""
    return xr.merge([first, *others], join="exact", compat="equals", combine_attrs="override")


def write_dataset(dataset: xr.Dataset, path: Path) -> None:
    encoding: dict[Any, Any] = {name: {"_FillValue": None} for name in dataset.coords}
    for name, values in dataset.items():
        # Trained weights hardly shrink, but related genomes do.
        if values.dtype.kind == "f" and values.nbytes > 2**20 and "weight" not in values.dims:
            encoding[name] = {"zlib": True, "complevel": 1}
    with replacing(path) as partial:
        try:
            dataset.to_netcdf(partial, engine="netcdf4", encoding=encoding)
            is_large = on_disk.LEFT_ON_DISK in dataset.attrs
            label = on_disk.LEFT_ON_DISK if is_large else dataset.attrs.get("digest", "")
            seals.seal(partial, label)
        except (OSError, RuntimeError) as error:  # netCDF's own message never says that it is full
            free = shutil.disk_usage(path.parent).free
            raise LeewayError(
                f"Cannot write {path} ({error}). Is the disk or your quota full? "
                f"{free / 1e6:.0f} MB are free, and it needs about {dataset.nbytes / 1e6:.0f} MB."
            ) from error


def read_dataset(path: Path) -> xr.Dataset:
    """The whole file. Raises `DamagedFile` if any of it has changed since it was written."""
    if on_disk.is_left_on_disk(path):
        return on_disk.read_in_part(path)
    with netcdf.opened(path) as file:
        dataset = xr.open_dataset(xr.backends.NetCDF4DataStore(file), decode_timedelta=False).load()
    dataset.set_close(None)
    return dataset.drop_encoding()
