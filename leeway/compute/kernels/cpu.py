"""Compiling numba kernels and running them on this process's threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import binding
from numba.extending import register_jitable

from leeway.compute.kernels import arithmetic
from leeway.jobs.digest import digest
from leeway.jobs.leeway_code.reachable import code_digest

CPU_FEATURES = numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}

# For parts of a kernel. They never allocate, so they can skip numba's reference counting.
INLINE = {"forceinline": True, "_nrt": False, **_OPTIONS}
inline = register_jitable(**INLINE)
view = register_jitable(**INLINE | {"_nrt": True})  # for a part that returns a view

for _function in arithmetic.SHARED:
    inline(_function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache the machine code on disk."""
    # numba names cache files after the function and misses edits to other modules. The digest
    # catches those, and keeps unlike nodes that share a file system apart.
    build = [code_digest(function.__module__), CPU_FEATURES]

    # numba numbers a function's variants as it saves them, so two jobs that save at once could
    # swap theirs. Under a name of its own, each variant is the only one.
    @cache
    def variant(*forms: object) -> Callable[..., Any]:
        copy = FunctionType(function.__code__, function.__globals__)
        copy.__qualname__ += f"_{digest([build, forms])}"
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(copy)

    return lambda *given: variant(*map(_form, given))(*given)


def _form(value: object) -> object:
    """What sets a value's numba type. Asking numba would take longer than a small kernel."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return tuple(map(_form, value)) if isinstance(value, tuple) else type(value).__name__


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
    x = np.float32(9) if x > np.float32(9) else x
    return arithmetic.tanh_up_to_nine(np.float32(-9) if x < np.float32(-9) else x)
