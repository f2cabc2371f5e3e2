"""One dataset from those of a sweep's points, and each of those back from it, whole.

Where a dimension's length differs between points, the shorter ones are padded. The variable
`point_layout` records what each point had.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from leeway.errors import LeewayError
from leeway.store.datasets import quantity, settings_of
from leeway.sweeps.labels import SWEPT, Point, in_words, text_of

_LAYOUT = "point_layout"
_ORIGIN = ("device", "engine", "leeway_version", "libraries", "fallback")


def stack(points: list[xr.Dataset], labels: Sequence[tuple[str, list[Any]]]) -> xr.Dataset:
    """`points` has a dataset for each combination of the keys' labels, the last key fastest."""
    swept = {SWEPT + key: quantity(SWEPT + key, values, key) for key, values in labels}
    grid = {dim: axis.size for dim, axis in swept.items()}
    variables, coords, stored_as = {}, dict(swept), {}
    for name in dict.fromkeys(str(name) for each in points for name in each.variables):
        versions = [each.variables.get(name) for each in points]
        present = [each for each in versions if each is not None]
        longest = max(present, key=lambda each: each.size)
        shape = tuple(max(each.sizes.get(dim, 0) for each in points) for dim in longest.dims)
        if not any(name in each.coords for each in points):
            variables[name] = _padded(name, versions, grid, shape)
        elif longest.shape == shape and all(_begins(longest, each) for each in present):
            coords[name] = longest
        else:
            stored_as[name] = f"{name}_label" if name in longest.dims else name
            coords[stored_as[name]] = _padded(name, versions, grid, shape)
    layouts = np.reshape([_layout(each, stored_as) for each in points], list(grid.values()))
    variables[_LAYOUT] = quantity(" ".join(grid), layouts, "the point's own sizes and attributes")
    return xr.Dataset(variables, coords, _shared_attributes(points))


def at_point(results: xr.Dataset, **values: Any) -> xr.Dataset:
    """The dataset at one value of each swept key, just as if nothing had been swept.

    A key that has been selected with `sel` needs no value.
    """
    for key, value in values.items():
        if key not in swept_keys(results):
            choices = " and ".join(swept_keys(results)) or "no key"
            raise LeewayError(f"{key} is not swept in this dataset, which sweeps {choices}.")
        texts = list(map(text_of, results[SWEPT + key].values.tolist()))
        if text_of(value) not in texts:
            raise LeewayError(f"Nothing is stored for {key} {value}; there is {', '.join(texts)}.")
        results = results.isel({SWEPT + key: texts.index(text_of(value))})
    if left := swept_keys(results):
        choice = ", ".join(
            f"{SWEPT}{key}={results[SWEPT + key].values[0].item()!r}" for key in left
        )
        raise LeewayError(
            f"This dataset is a sweep. Choose one point, as in results.sel({choice})."
        )
    if _LAYOUT not in results:
        return results

    layout = json.loads(results[_LAYOUT].item())
    sizes = {dim: slice(size) for dim, size in layout["sizes"].items()}
    unpadded = results.isel(sizes, missing_dims="ignore").variables

    def restored(described: dict[str, list[Any]]) -> dict[str, xr.Variable]:
        return {
            name: xr.Variable(unpadded[stored].dims, unpadded[stored].values.astype(dtype), attrs)
            for name, (stored, dtype, attrs) in described.items()
            if stored in unpadded
        }

    point = xr.Dataset(restored(layout["variables"]), restored(layout["coords"]), layout["attrs"])
    point.encoding = dict(results.encoding)
    return point


def swept_keys(results: xr.Dataset) -> list[str]:
    return (
        [str(dim).removeprefix(SWEPT) for dim in results[_LAYOUT].dims]
        if _LAYOUT in results
        else []
    )


def points_in(results: xr.Dataset) -> list[tuple[Point, xr.Dataset]]:
    """Each point with its own dataset. One that is not swept is a single, empty point."""
    labels = {key: results[SWEPT + key].values.tolist() for key in swept_keys(results)}
    points = [dict(zip(labels, values, strict=True)) for values in product(*labels.values())]
    return [(point, at_point(results, **point)) for point in points]


def named_points(datasets: Iterable[xr.Dataset]) -> dict[str, xr.Dataset]:
    """Every point's dataset, under its entry's name and any swept values."""
    named = {}
    for dataset in datasets:
        name = settings_of(dataset)["name"]
        for point, results in points_in(dataset):
            named[f"{name} at {in_words(point)}" if point else name] = results
    return named


def _begins(longest: xr.Variable, other: xr.Variable) -> bool:
    start = longest.isel({dim: slice(size) for dim, size in other.sizes.items()})
    return start.to_base_variable().equals(other.to_base_variable())


def _padded(
    name: str, versions: list[xr.Variable | None], grid: dict[str, int], shape: tuple[int, ...]
) -> xr.Variable:
    present = [each for each in versions if each is not None]
    if len({each.dims for each in present}) > 1:
        raise LeewayError(
            f"{name} has other dimensions at some swept values; give those an entry of their own."
        )
    dtype = np.result_type(*(each.dtype for each in present))
    if all(each is not None and each.shape == shape for each in versions):
        values = np.empty((len(versions), *shape), dtype)
    elif dtype.kind in "OU":
        values = np.full((len(versions), *shape), "", dtype)
    else:
        values = np.full((len(versions), *shape), np.nan, np.result_type(dtype, np.float32))
    for index, each in enumerate(versions):
        if each is not None:
            corner: tuple[Any, ...] = (index, *map(slice, each.shape))
            values[corner] = each.values
    dims = (*grid, *present[0].dims)
    return xr.Variable(dims, values.reshape(*grid.values(), *shape), present[0].attrs)


def _layout(point: xr.Dataset, stored_as: dict[str, str]) -> str:
    def described(arrays: Any) -> dict[str, list[Any]]:
        return {
            name: [stored_as.get(name, name), array.dtype.str, array.attrs]
            for name, array in arrays.items()
        }

    layout = {
        "sizes": dict(point.sizes),
        "variables": described(point.data_vars),
        "coords": described(point.coords),
        "attrs": point.attrs,
    }
    return json.dumps(layout, default=lambda value: value.tolist())


def _shared_attributes(points: list[xr.Dataset]) -> dict[str, Any]:
    """Those that hold at every point, and all the places where any of them was computed."""
    same = {
        key: value
        for key, value in points[0].attrs.items()
        if all(key in each.attrs and np.array_equal(each.attrs[key], value) for each in points)
    }
    for key in _ORIGIN:
        places = {part for each in points for part in each.attrs.get(key, "").split("; ") if part}
        if places:
            same[key] = "; ".join(sorted(places))
    return same
