"""What a reader should know before trusting a world's numbers."""

import xarray as xr

from leeway.report.prose import listing


def world_flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "died out, so all tests of their descendants are undefined": results["extinct"],
        "ran out of slots and refused births, so storage limited them; raise slots_per_cell": (
            results["refused"][:, -1] > 0
        ),
    }
    return [
        f"{len(seeds)} of {results.sizes['seed']} worlds {what}"
        f" ({'seeds' if len(seeds) > 1 else 'seed'} {listing(seeds)})."
        for what, holds in kinds.items()
        if len(seeds := results["seed"].values[holds.values])
    ]
