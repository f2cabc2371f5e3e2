"""Compiling numba kernels and running them on this process's threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import binding
from numba.extending import register_jitable

from leeway.digest import code_digest, digest
from leeway.kernels import arithmetic

CPU_FEATURES = binding.get_host_cpu_features()
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}

# For parts of a kernel. They never allocate, so they can skip numba's reference counting.
inline = register_jitable(forceinline=True, _nrt=False, **_OPTIONS)

for _function in arithmetic.SHARED:
    inline(_function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache the machine code on disk."""
    # numba names cache files after the function and misses edits to other modules. The digest
    # catches those, and keeps unlike nodes that share a file system apart.
    build = digest([code_digest(function.__module__), CPU_FEATURES.flatten()])
    function.__qualname__ += f"_{build}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def spread(compiled: Callable[..., None], count: int, *arguments: object) -> None:
    """Call compiled(first, last, *arguments) on parts of range(count), one part a torch thread."""
    arrays = [a.numpy() if isinstance(a, torch.Tensor) else a for a in arguments]

    def run(first: int, last: int) -> None:
        # Dead units and decaying states reach subnormal numbers, which are many times slower.
        torch.set_flush_denormal(True)
        try:
            compiled(first, last, *arrays)
        finally:
            torch.set_flush_denormal(False)

    threads = max(1, min(torch.get_num_threads(), count))
    own, *others = pairwise(count * part // threads for part in range(threads + 1))
    helpers = [_pool(torch.get_num_threads()).submit(run, *part) for part in others]
    run(*own)
    for helper in helpers:
        helper.result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


@inline
def tanh(x: np.float32) -> np.float32:
    """tanh to within 3e-7 of its value, in a form that vectorises, as libm's does not.

    Lambert's continued fraction gives tanh(x / 2) = p / q, and doubling the angle squares the
    error away where that fraction is weakest.
    """
    f = np.float32
    x = f(9) if x > f(9) else x
    x = f(-9) if x < f(-9) else x
    s = x * x
    p = (((s + f(1512)) * s + f(277200)) * s + f(8648640)) * x
    q = ((s * f(56) + f(25200)) * s + f(1995840)) * s + f(17297280)
    return f(2) * p * q / (p * p + q * q)
