"""One dataset a world, from its blocks, their tests and the recording."""

import xarray as xr

from leeway.store import origins
from leeway.store.datasets import join, merge, quantity


def combine(blocks: list[xr.Dataset], tests: list[xr.Dataset], recording: xr.Dataset) -> xr.Dataset:
    runs = join(blocks, "seed")
    runs["extinct"] = quantity("seed", runs["population"][:, -1] == 0, "the population died out")
    results = merge(runs, join(tests, "seed"), recording)
    return origins.recorded(results, {"evolution": blocks, "tests": tests})
