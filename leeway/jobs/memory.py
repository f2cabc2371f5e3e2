"""A job's need of memory."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Memory:
    """Bytes, guessed on the low side, since a job that exceeds the machine's is refused."""

    results: float = 0  # what it reads and writes
    working: float = 0  # what it computes with, which a GPU holds if there is one
    settings: str = "`seeds`"  # those that would lower it
