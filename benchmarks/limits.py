"""The hardware's limits, measured: on arithmetic at float32 accuracy, and on reading."""

import time
from collections.abc import Callable
from functools import cache

import numba
import numpy as np
import torch

from leeway.compute.kernels.vectors import FULL_WIDTH, LANES, loader, store, zeros

load = loader(LANES)


@cache
def peak_flops(device: torch.device) -> float:
    if device.type == "cuda":
        # Three float16 products make one of float32 accuracy.
        square = torch.randn(8192, 8192, device=device, dtype=torch.float16)
        run, flops = lambda: (square @ square)[0, 0].item(), 2 * 8192**3 / 3
    else:
        rows = np.ones((4, LANES), np.float32)
        run, flops = lambda: _multiply_and_add(rows, 10**7), 2 * rows.size * 10**7
    return flops / _least_seconds(run)


def readings(floats: int, device: torch.device) -> float:
    """How often in a second that many floats can be read, from whichever cache holds them."""
    rows, count = torch.ones(floats // LANES, LANES, device=device), 100
    if device.type == "cuda":
        return count / _least_seconds(lambda: [rows.sum() for _ in range(count)][-1].item())
    return count / _least_seconds(lambda: _add_up(rows.numpy(), count))


def _least_seconds(run: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@numba.njit
def _add_up(rows: np.ndarray, count: int) -> None:
    total = zeros(FULL_WIDTH)
    for _ in range(count):
        for row in range(len(rows)):
            total += load(rows, (row, 0))
    store(rows, (0, 0), total)


@numba.njit
def _multiply_and_add(rows: np.ndarray, count: int) -> None:
    a, b, c, d, half = (
        load(rows, (0, 0)),
        load(rows, (1, 0)),
        load(rows, (2, 0)),
        load(rows, (3, 0)),
        rows[0, 0] / np.float32(2),
    )
    for _ in range(count):
        a, b, c, d = half * a + half, half * b + half, half * c + half, half * d + half
    store(rows, (0, 0), a + b + c + d)
