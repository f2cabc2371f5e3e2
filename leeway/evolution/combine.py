"""One dataset a world, from its blocks, their tests and the recording."""

import xarray as xr

from leeway.results import join, merge, quantity


def combine(recording: xr.Dataset, *shards: xr.Dataset) -> xr.Dataset:
    runs, tests = (
        join([shard for shard in shards if name in shard], "seed") for name in ("genome", "intake")
    )
    runs["extinct"] = quantity("seed", runs["population"][:, -1] == 0, "the population died out")
    return merge(runs, tests, recording)
