"""Timing contenders side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Run = Callable[[], object]  # does the work, and returns only when it is done
Part = tuple[Run, float]  # a slow peer's run of a share of the work


@dataclass(frozen=True)
class Race:
    name: str
    unit: str
    work: float  # units in one run
    limit: float  # units a second, at the hardware's limit
    contenders: Callable[[], dict[str, Run | Part]]  # "leeway" and its peers


def rates(race: Race, repeats: int) -> dict[str, np.ndarray]:
    """Units a second on each repeat, warm. Contenders take turns, so that drift hits all alike."""
    runs = {
        name: run if isinstance(run, tuple) else (run, 1) for name, run in race.contenders().items()
    }
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + repeats):
        for name, (run, share) in runs.items():
            start = time.perf_counter()
            run()
            seconds[name].append((time.perf_counter() - start) / share)
    return {name: race.work / np.array(each[1:]) for name, each in seconds.items()}
