"""What a reader should know before trusting a section's numbers, and of which seeds and cells."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from leeway.report.prose import listing, readable
from leeway.store.origins import as_boxes, named_numbers, notes

_MOST_PLACES, _MOST_VALUES = 4, 6  # that a sentence names, and of one axis in a place


@dataclass(frozen=True)
class Flagged:
    """What holds of some seeds in some cells. The sentence may leave some of them to the table."""

    sentence: str
    table: pd.DataFrame  # a row for each cell

    def __str__(self) -> str:
        return self.sentence


Flag = str | Flagged  # a plain sentence concerns every seed and cell


def flagged(name: str, holds: xr.DataArray, what: str, advice: str = "") -> list[Flag]:
    """One flag, or none if it never holds. `what` follows a count such as "3 of 32"."""
    if not holds.any():
        return []
    holds = holds.transpose(..., "seed")
    *dims, _ = map(str, holds.dims)
    axes = {dim: holds[dim].values.tolist() for dim in dims}
    seeds_at = {
        cell: tuple(sorted(holds["seed"].values[own].tolist()))
        for cell in np.ndindex(holds.shape[:-1])
        if (own := holds.values[cell]).any()
    }
    table = pd.DataFrame(
        {"flag": name}
        | {dim: axes[dim][at] for dim, at in zip(dims, cell, strict=True)}
        | {"seeds": len(seeds), "which": " ".join(map(str, seeds))}
        for cell, seeds in seeds_at.items()
    )
    places = _places(seeds_at, axes, holds.sizes["seed"])
    sentence = f"{int(holds.sum()):,} of {holds.size:,} {what}: {places}. {advice}"
    return [Flagged(sentence.rstrip(), table)]


def within(flag: Flag, words: str, columns: Mapping[str, Any]) -> Flag:
    """The flag of one part of a section, such as a point of a sweep."""
    sentence = f"{words}: {flag}"
    return sentence if isinstance(flag, str) else Flagged(sentence, flag.table.assign(**columns))


def flag_tables(flags: Iterable[Flag]) -> dict[str, pd.DataFrame]:
    """The table `flags`, if there is anything to list."""
    if not (tables := [flag.table for flag in flags if isinstance(flag, Flagged)]):
        return {}
    table, last = pd.concat(tables), ["seeds", "which"]
    return {"flags": table[[*table.columns.drop(last), *last]]}


def origin_flags(named: Mapping[str, xr.Dataset]) -> list[str]:
    """Each one's notes on where it was computed, and a note if they differ from each other."""
    differing = {}
    for key in "device", "engine", "libraries":
        places = {each.attrs[key] for each in named.values() if key in each.attrs}
        if len(places) > 1:
            differing[key] = "; ".join(sorted({part for p in places for part in p.split("; ")}))
    own = [f"With {name}: {note}" for name, each in named.items() for note in notes(each)]
    return own + notes(xr.Dataset(attrs=differing))


def _places(seeds_at: dict[tuple, tuple], axes: dict[str, list], all_seeds: int) -> str:
    """The largest blocks of cells that have the same seeds, and a count of what remains."""
    cells_of = defaultdict(list)
    for cell, seeds in seeds_at.items():
        cells_of[seeds].append(cell)
    blocks = [(seeds, *box) for seeds, cells in cells_of.items() for box in as_boxes(cells)]
    sizes = [prod(map(len, block)) for block in blocks]
    largest = sorted(np.argsort(np.negative(sizes), kind="stable")[:_MOST_PLACES])
    places = [
        ("every seed" if len(seeds) == all_seeds > 1 else named_numbers("seed", seeds))
        + _at(box, axes)
        for seeds, *box in (blocks[at] for at in largest)
    ]
    rest = sum(sizes) - sum(sizes[at] for at in largest)
    return "; ".join([*places, f"and {rest:,} more"] if rest else places)


def _at(box: list, axes: dict[str, list]) -> str:
    """Such as " at gain 1 to 3 with noise 0". An axis that it spans goes unnamed."""
    parts = []
    for (dim, values), places in zip(axes.items(), box, strict=True):
        own = [readable(values[at]) for at in places]
        if len(own) < len(values) or len(own) == 1:
            is_range = len(own) > 2 and len(own) == 1 + places[-1] - places[0]
            named = f"{own[0]} to {own[-1]}" if is_range else listing(own, _MOST_VALUES)
            parts.append(f"{dim.removeprefix('swept_')} {named}")
    if parts:
        return f" at {' with '.join(parts)}"
    return " in every cell" if axes else ""
