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
    warm_up: Run | None = None  # readies Leeway, where a whole run would take long


def rates(
    race: Race, repeats: int, clock: Callable[[], float] = time.process_time
) -> dict[str, np.ndarray]:
    """Units a second on each repeat, warm. Contenders take turns, so that drift hits all alike.

    A peer that is far behind another enters no ratio, so it is timed only once.
    """
    runs = {
        name: run if isinstance(run, tuple) else (run, 1) for name, run in race.contenders().items()
    }
    for name, (run, _) in runs.items():
        first = race.warm_up if name == "leeway" and race.warm_up else run
        first()
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, (run, share) in runs.items():
            start = clock()
            run()
            seconds[name].append((clock() - start) / share)
        peers = {name: min(each) for name, each in seconds.items() if name != "leeway"}
        far_behind = 1.5 * min(peers.values())
        runs = {name: run for name, run in runs.items() if peers.get(name, 0) < far_behind}
    return {name: race.work / np.array(each) for name, each in seconds.items()}
