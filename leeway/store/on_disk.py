"""Shards too large for memory, whose largest variables are read only where they are indexed.

The file is mapped for each read and no longer, so HDF5 takes no locks and no pages stay.
"""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.core import indexing

from leeway.errors import DamagedFile
from leeway.store import seals

LEFT_ON_DISK = (
    "left_on_disk"  # a shard's attribute, which names those variables, and its seal's label
)


def is_left_on_disk(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return seals.label_of(file) == LEFT_ON_DISK
    except OSError:  # reading it whole will say why
        return False


def read_in_part(path: Path) -> xr.Dataset:
    """All of the file is checked. `encoding["source"]` is its path."""
    with path.open("rb") as file:
        if not seals.is_intact(file):
            raise DamagedFile(path)
    with _mapped(path) as file:
        whole = xr.open_dataset(xr.backends.NetCDF4DataStore(file), decode_timedelta=False)
        large = {name: whole[name].variable for name in whole.attrs[LEFT_ON_DISK].split()}
        shard = whole.drop_vars(large).load().drop_encoding()
    for name, variable in large.items():
        values = _Stored(path.absolute(), name, variable.shape, variable.dtype)
        shard[name] = xr.Variable(
            variable.dims, indexing.LazilyIndexedArray(values), variable.attrs
        )
    shard.set_close(None)
    shard.encoding["source"] = str(path.absolute())
    return shard


@contextmanager
def _mapped(path: Path) -> Iterator[netCDF4.Dataset]:
    with (
        path.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as contents,
        netCDF4.Dataset("in memory", memory=contents) as file,
    ):
        yield file


@dataclass
class _Stored(xr.backends.BackendArray):
    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        with _mapped(self.path) as file:
            file.set_auto_maskandscale(False)
            return np.asarray(file[self.name][key])
