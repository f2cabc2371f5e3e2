"""The rows that networks learn from, and the ways to draw and split them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from leeway.compute.kernels.arithmetic import draw_key, random_ticks, random_word, stream_key

Form = Literal["values", "series", "classes", "sequences", "rings"]
HELD_OUT_SHARE = 0.2
_AT_ONCE = 2**16


@dataclass(frozen=True)
class Rows:
    """(row, column) arrays. They are the same for every seed."""

    inputs: np.ndarray
    outputs: np.ndarray
    held_out: np.ndarray | None  # a mask; with None, networks are tested on the training rows
    form: Form = "values"
    names: tuple[Sequence[str], Sequence[str]] = ((), ())  # columns without any are numbered
    standardise: tuple[np.ndarray | bool, np.ndarray | bool] = (False, False)  # which columns
    left_out: int | None = None  # rows of a file that could not be used
    attributes: Mapping[str, int | str] = field(default_factory=dict)


def fixed_shuffle(count: int) -> np.ndarray:
    """The one order in which rows or groups are held out, whatever the seed."""
    return np.argsort(random_word(0, 1, np.arange(count, dtype=np.uint64)))


def last_fifth(order: np.ndarray) -> np.ndarray:
    """A mask of the rows that come last in an order."""
    held_out = np.zeros(len(order), bool)
    held_out[order[-max(1, round(HELD_OUT_SHARE * len(order))) :]] = True
    return held_out


def uniform(purpose: str, rows: int, columns: int) -> np.ndarray:
    """Seed 0's stream, in numpy: importing torch would take ten times as long as the job."""
    key = draw_key(*stream_key(0, purpose), 0)
    values = np.empty(rows * columns, np.float32)
    for at in range(0, len(values), _AT_ONCE):
        positions = np.arange(at, min(at + _AT_ONCE, len(values)), dtype=np.uint32)
        values[at : at + _AT_ONCE] = random_ticks(*key, positions) / 2**24
    return values.reshape(rows, columns)
