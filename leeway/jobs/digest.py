"""Digests of plain values and of datasets."""

import hashlib
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr


def digest(value: object) -> str:
    """A digest of bytes or plain values. Other objects count by their `repr` alone."""
    if not isinstance(value, bytes):
        value = json.dumps(value, sort_keys=True, default=repr).encode()
    return hashlib.sha256(value).hexdigest()[:16]


def content_digest(dataset: "xr.Dataset") -> str:
    """A digest of a dataset's values, labels and attributes."""
    found = hashlib.sha256(json.dumps(dataset.attrs, sort_keys=True, default=str).encode())
    for name in sorted(dataset.variables, key=str):
        variable = dataset.variables[name]
        values = variable.values
        is_text = values.dtype.kind in "OUT"
        kind = values.tolist() if is_text else values.dtype.str
        about = [name, variable.dims, values.shape, variable.attrs, kind]
        found.update(json.dumps(about, sort_keys=True, default=str).encode())
        if not is_text:
            found.update(values.ravel().view("u1").data)
    return found.hexdigest()[:16]
