"""Cutting work into jobs. Where the cuts fall changes no result."""

import math
from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")
_CPU_JOB_SECONDS = 150  # the full study then makes several jobs for each of 64 cores


def blocks(items: Sequence[Item], size: int) -> list[list[Item]]:
    """Cut in the given order, so that appending leaves every full block as it was."""
    return [list(items[at : at + size]) for at in range(0, len(items), size)]


def per_cpu_job(seconds_each: float, most: int) -> int:
    """How many pieces of work one core should get.

    It is a power of two, or `most`, so that a small change of cost seldom moves the cuts.
    """
    fitting = _CPU_JOB_SECONDS / seconds_each
    return most if fitting >= most else 2 ** int(math.log2(max(1, fitting)))
