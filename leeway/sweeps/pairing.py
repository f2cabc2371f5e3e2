"""Whether two entries have anything in common to contrast. This is known before they run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from leeway.sweeps.labels import Point, agree
from leeway.sweeps.settings import Compared


@dataclass(frozen=True)
class Extent:
    """What one point of an entry covers."""

    point: Point
    axes: dict[str, Sequence[Any]]  # its seeds, and its values along each dimension of its cells

    @classmethod
    def of(cls, entry: Compared) -> "Extent":
        settings = {"seeds": "seed"} | entry.cell_dimensions
        return cls(entry.point, {dim: getattr(entry, key) for key, dim in settings.items()})


def unshared(own: Sequence[Extent], other: Sequence[Extent]) -> str | None:
    """What two entries have none of in common, if anything."""
    pairs = [(a, b) for a in own for b in other if agree(a.point, b.point)]
    if not pairs:
        return f"value of {' and '.join(key for key in own[0].point if key in other[0].point)}"
    for a, b in pairs:
        for dim, values in a.axes.items():
            if set(values).isdisjoint(b.axes[dim]):
                return dim
    return None
