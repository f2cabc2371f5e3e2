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
    if "descendant_share" in results:  # format 1 has none of what follows
        survived, memoryless = ~results["extinct"], results["memoryless_genome"][:, 0, 0].notnull()
        undecided = results["descendant_share"].isnull()
        undecided &= memoryless | (undecided["group"] != "evolved without memory")
        kinds |= {
            "died out when they evolved without memory, and are left out of that contest": (
                survived & ~memoryless
            ),
            "had a contest in which both sides died, which is left out": (
                survived & undecided.any("group")
            ),
        }
    if "preference" in results:
        lost = results["preference"].isnull().any(["reason", "fork", "copy"])
        kinds["had a copy that died out after the fork, whose pair is left out"] = survived & lost
    return [
        f"{len(seeds)} of {results.sizes['seed']} worlds {what}"
        f" ({'seeds' if len(seeds) > 1 else 'seed'} {listing(seeds)})."
        for what, holds in kinds.items()
        if len(seeds := results["seed"].values[holds.values])
    ]
