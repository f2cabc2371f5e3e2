"""The races, and the table of their results."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import torch

from benchmarks import evolution, limits, rate_network, training
from benchmarks.instructions import describe_cpu
from benchmarks.timing import Race, rates


def _training(hidden: list[int], seeds: int, rounds: int, batch: int, device: torch.device) -> Race:
    brief = training.race(hidden, seeds, 2, batch, device).contenders()["leeway"]
    assert callable(brief)
    return replace(training.race(hidden, seeds, rounds, batch, device), warm_up=brief)


Races = dict[str, list[tuple[Callable[..., Race], tuple[Any, ...]]]]
# Training takes (hidden, seeds, rounds, batch), the rate network (units, seeds, trials, steps).
# Steps and ticks take a number of worlds, and ticks whether the organisms learn.
TRAIN, RATE = _training, rate_network.race
STEP, TICK = evolution.step_race, evolution.tick_race
ON_A_CORE: Races = {
    "train": [
        (TRAIN, ([5, 5], 32, 200, 64)),
        (TRAIN, ([5, 5], 4096, 40, 64)),
        (TRAIN, ([64, 64], 32, 200, 64)),
    ],
    "rate": [(RATE, (128, 1, 256, 200)), (RATE, (256, 1, 128, 200)), (RATE, (1024, 1, 32, 100))],
    "tick": [(STEP, (1,)), (TICK, (1, True)), (TICK, (1, False))],
    "untuned": [
        *(
            (TRAIN, shape)
            for shape in [
                ([7, 7], 3, 200, 64),
                ([7, 7], 1000, 40, 64),
                ([48, 48], 8, 60, 64),
                ([200, 200], 3, 30, 64),
                ([32] * 4, 8, 60, 64),
                ([64, 64], 8, 40, 16),
            ]
        ),
        *((RATE, shape) for shape in [(100, 1, 256, 200), (448, 1, 64, 100), (2000, 1, 32, 30)]),
    ],
}
ON_A_GPU: Races = {
    "train": [
        (TRAIN, shape)
        for shape in [
            ([5, 5], 32, 200, 64),
            ([5, 5], 4096, 200, 64),
            ([64, 64], 32, 60, 64),
            ([64, 64], 4096, 10, 64),
        ]
    ],
    "rate": [
        (RATE, shape) for shape in [(128, 2, 2016, 1000), (256, 2, 2016, 1000), (1024, 1, 512, 500)]
    ],
    "tick": [(STEP, (1,)), (STEP, (64,)), (TICK, (32, True))],
    "untuned": [
        *(
            (TRAIN, shape)
            for shape in [
                ([7, 7], 3, 40, 64),
                ([7, 7], 1000, 40, 64),
                ([48, 48], 32, 15, 64),
                ([200, 200], 3, 10, 64),
                ([32] * 4, 32, 15, 64),
            ]
        ),
        *(
            (RATE, shape)
            for shape in [(100, 1, 2016, 500), (448, 1, 512, 500), (2000, 1, 128, 200)]
        ),
    ],
}


def print_table(groups: list[str], repeats: int) -> None:
    known = [*ON_A_CORE, "models"]
    if unknown := set(groups) - set(known):
        raise SystemExit(f"There is no group {unknown.pop()}; choose from {', '.join(known)}.")
    print(f"The CPU is {describe_cpu()}.")
    if groups != ["models"]:
        _print_kernels([group for group in groups if group != "models"], repeats)
    if "models" in groups or not (groups or torch.cuda.is_available()):  # its races are on the CPU
        from benchmarks import models

        models.print_table(repeats)


def _print_kernels(groups: list[str], repeats: int) -> None:
    on_gpu = torch.cuda.is_available()
    device, races = torch.device("cuda" if on_gpu else "cpu"), ON_A_GPU if on_gpu else ON_A_CORE
    if on_gpu and jax.default_backend() != "gpu":
        raise SystemExit(
            "torch sees a GPU and JAX does not. Install JAX's CUDA build: see envs/benchmark.txt."
        )
    jax.config.update("jax_default_matmul_precision", "highest")
    peak = limits.peak_flops(device)
    print(
        f"{torch.cuda.get_device_name() if on_gpu else 'One core'}, whose limit is {peak / 1e9:.0f}"
        " GFLOP/s."
    )
    print(f"Medians of {repeats} warm runs. The ratio is to the faster peer, with its range.\n")
    print(
        "| Work | A second | Leeway | JAX | torch | Ratio | Share of limit |\n" + "|---" * 7 + "|"
    )
    for build, shape in (race for group in groups or races for race in races[group]):
        race = build(*shape, device)
        measured = rates(race, repeats, time.perf_counter if on_gpu else time.process_time)
        own, *peers = (np.median(each) for each in measured.values())
        ratios = measured.pop("leeway") / max(
            measured.values(), key=lambda each: (len(each), np.median(each))
        )
        speeds = " | ".join(f"{rate:.2e}".replace("e+0", "e") for rate in (own, *peers))
        ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        print(
            f"| {race.name} | {race.unit} | {speeds} | {ratio} | {own / race.limit:.0%} |",
            flush=True,
        )
