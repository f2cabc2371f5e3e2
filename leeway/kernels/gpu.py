"""What the Triton kernels share."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from leeway.kernels import arithmetic

# Triton's interpreter, which runs the kernels on a CPU for the tests, has no libdevice.
_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


def _compile_shared() -> list[Callable[..., Any]]:
    """The shared arithmetic as Triton functions, whose calls find each other."""
    scope: dict[str, Any] = {"tl": tl, "Any": Any, "__name__": arithmetic.__name__}
    for function in arithmetic.SHARED:
        scope[function.__name__] = triton.jit(FunctionType(function.__code__, scope))
    return [scope[function.__name__] for function in arithmetic.SHARED]


mix, random_word, draw_key, random_ticks, scramble = _compile_shared()


@triton.jit
def load_key(keys: tl.tensor, index: tl.tensor) -> tuple:
    return tl.load(keys + 2 * index).to(tl.uint32), tl.load(keys + 2 * index + 1).to(tl.uint32)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    if _INTERPRETED:
        rate = (2 * tl.sigmoid(2 * x.to(tl.float64)) - 1).to(tl.float32)
    else:
        rate = libdevice.tanh(x)
    return rate
