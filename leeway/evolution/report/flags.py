"""What a reader should know before trusting a world's numbers."""

import xarray as xr

from leeway.report.flags import Flag, flagged


def world_flags(results: xr.Dataset) -> list[Flag]:
    survived = ~results["extinct"]
    flags = flagged("died out", ~survived, "worlds died out, which leaves no descendants to test")
    what = "worlds ran out of slots, so storage limited the births"
    flags += flagged("out of slots", results["refused"][:, -1] > 0, what, "Raise slots_per_cell.")
    if "descendant_share" in results:  # format 1 has none of what follows
        memoryless = results["memoryless_genome"][:, 0, 0].notnull()
        what = "worlds died out when evolving without memory, so that contest is left out"
        flags += flagged("died out without memory", survived & ~memoryless, what)
        undecided = results["descendant_share"].isnull()
        undecided &= memoryless | (undecided["group"] != "evolved without memory")
        what = "worlds had a contest in which both sides died, which is left out"
        flags += flagged("both sides died", survived & undecided.any("group"), what)
    if "preference" in results:
        lost = results["preference"].isnull().any(["reason", "fork", "copy"])
        what = "worlds had a copy that died out after the fork, whose pair is left out"
        flags += flagged("a copy died out", survived & lost, what)
    return flags
