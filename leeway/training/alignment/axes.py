"""What is known of how the positions along an axis may be permuted.

Every axis starts free. As in type inference, each use then reveals more: that it is the same as
another, that it is a grid or a row of smaller axes, or that it is fixed. Two accounts that cannot
both hold fix the axis, so doubt costs a symmetry and never invents one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_MOST_CUTS = 32  # an axis that is joined to a shift of itself would be cut unit by unit


@dataclass(eq=False)
class Free:
    """Units that may take any order, unless they have turned out to be something else."""

    size: int
    cuts: int = 0  # how often a larger axis was cut to give this one
    turned_out: "Axis | None" = None


@dataclass(frozen=True)
class Fixed:
    """Positions that must stay as they are."""

    size: int


@dataclass(eq=False)
class Grid:
    """Two axes flattened into one, such as heads and the units of a head."""

    size: int
    outer: "Axis"
    inner: "Axis"


@dataclass(eq=False)
class Row:
    """Axes end to end, such as the gates of an LSTM."""

    size: int
    parts: list["Axis"]


Axis = Free | Fixed | Grid | Row


def free(size: int, cuts: int = 0) -> Axis:
    return Free(size, cuts) if size > 1 and cuts <= _MOST_CUTS else Fixed(size)


def grid(*axes: Axis) -> Axis:
    """The axes flattened into one, outermost first."""
    whole: Axis = Fixed(1)
    for axis in (axis for axis in axes if axis.size != 1):
        whole = axis if whole.size == 1 else Grid(whole.size * axis.size, whole, axis)
    return whole if whole.size else Fixed(0)


def row(axes: Iterable[Axis]) -> Axis:
    parts = [current(axis) for axis in axes if axis.size]
    size = sum(part.size for part in parts)
    if all(isinstance(part, Fixed) for part in parts):
        return Fixed(size)
    return Row(size, parts) if len(parts) > 1 else parts[0]


def current(axis: Axis) -> Axis:
    """The most that is known of an axis."""
    first = axis
    while isinstance(axis, Free) and axis.turned_out:
        axis = axis.turned_out
    if isinstance(first, Free) and first is not axis:
        first.turned_out = axis  # a short cut for next time
    return axis


def free_parts(*axes: Axis) -> Iterator[Free]:
    for axis in axes:
        match current(axis):
            case Free() as part:
                yield part
            case Grid(_, outer, inner):
                yield from free_parts(outer, inner)
            case Row(_, parts):
                yield from free_parts(*parts)


def fix(*axes: Axis) -> None:
    for part in free_parts(*axes):
        part.turned_out = Fixed(part.size)


def join(a: Axis, b: Axis) -> None:
    """Two axes of one size must be permuted alike."""
    a, b = current(a), current(b)
    if a is b:
        return
    match a, b:
        case Free() as one, Free() as other:
            one.cuts, other.turned_out = max(one.cuts, other.cuts), one
        case (Free() as one, known) | (known, Free() as one):
            one.turned_out = known
        case (Fixed(), _) | (_, Fixed()):
            fix(a, b)
        case (whole, Row(_, parts)) | (Row(_, parts), whole):
            start = 0
            for part in parts:
                join(section(whole, start, part.size), part)
                start += part.size
        case whole, Grid(_, outer, inner):
            for pair in zip(factor(whole, inner.size), (outer, inner), strict=True):
                join(*pair)


def section(axis: Axis, start: int, size: int) -> Axis:
    """A stretch of an axis. From now on no unit may enter or leave it."""
    axis, stop = current(axis), start + size
    if size == axis.size:
        return axis
    match axis:
        case Free(_, cuts):
            parts = [free(length, cuts + 1) for length in (start, size, axis.size - stop)]
            axis.turned_out = row(parts)
            return parts[1]
        case Grid(_, outer, inner) if start % inner.size == size % inner.size == 0:
            return grid(section(outer, start // inner.size, size // inner.size), inner)
        case Grid(_, outer, inner) if start % inner.size + size <= inner.size:
            section(outer, start // inner.size, 1)
            return section(inner, start % inner.size, size)
        case Row(_, parts):
            overlaps, at = [], 0
            for part in parts:
                first, last = max(start - at, 0), min(stop - at, part.size)
                if first < last:
                    overlaps.append(section(part, first, last - first))
                at += part.size
            return row(overlaps)
    fix(axis)
    return Fixed(size)


def factor(axis: Axis, size: int) -> tuple[Axis, Axis]:
    """An axis as a grid: its outer axis, and an inner one of this size."""
    axis = current(axis)
    if size in (1, axis.size):
        return (axis, Fixed(1)) if size == 1 else (Fixed(1), axis)
    match axis:
        case Free(_, cuts):
            outer, inner = free(axis.size // size, cuts), free(size, cuts)
            axis.turned_out = grid(outer, inner)
            return outer, inner
        case Grid(_, outer, inner) if inner.size % size == 0:
            middle, inner = factor(inner, size)
            return grid(outer, middle), inner
        case Grid(_, outer, inner) if size % inner.size == 0:
            outer, middle = factor(outer, size // inner.size)
            return outer, grid(middle, inner)
        case Row(_, parts) if all(part.size % size == 0 for part in parts):
            outers, inners = zip(*(factor(part, size) for part in parts), strict=True)
            for inner in inners[1:]:
                join(inners[0], inner)
            return row(outers), inners[0]
    fix(axis)
    return Fixed(axis.size // size), Fixed(size)
