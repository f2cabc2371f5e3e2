"""The hardware's limit on arithmetic at float32 accuracy, measured."""

import time

import numba
import numpy as np
import torch

from leeway.kernels.products import load
from leeway.kernels.vectors import LANES, store


def peak_flops(device: torch.device) -> float:
    if device.type == "cuda":
        # Three float16 products make one of float32 accuracy.
        square = torch.randn(8192, 8192, device=device, dtype=torch.float16)
        run, flops = lambda: (square @ square)[0, 0].item(), 2 * 8192**3 / 3
    else:
        rows = np.ones((4, LANES), np.float32)
        run, flops = lambda: _multiply_and_add(rows, 10**7), 2 * rows.size * 10**7
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return flops / min(seconds)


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
