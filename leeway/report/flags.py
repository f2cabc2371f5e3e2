"""What a reader should know of a section that draws on several datasets."""

from collections.abc import Mapping

import xarray as xr

from leeway.store.origins import notes


def origin_flags(named: Mapping[str, xr.Dataset]) -> list[str]:
    """Each one's notes on where it was computed, and a note if they differ from each other."""
    differing = {}
    for key in "device", "engine", "libraries":
        places = {each.attrs[key] for each in named.values() if key in each.attrs}
        if len(places) > 1:
            differing[key] = "; ".join(sorted({part for p in places for part in p.split("; ")}))
    own = [f"With {name}: {note}" for name, each in named.items() for note in notes(each)]
    return own + notes(xr.Dataset(attrs=differing))
