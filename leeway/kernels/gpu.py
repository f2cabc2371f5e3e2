"""What the Triton kernels share."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton
import triton.language as tl

from leeway.kernels import arithmetic


@triton.jit
def _float32(value: tl.constexpr) -> tl.tensor:
    return tl.full((), value, tl.float32)


def _compile_shared() -> list[Callable[..., Any]]:
    """The shared arithmetic as Triton functions, whose calls find each other."""
    scope = {"__name__": arithmetic.__name__, "tl": tl, "Any": Any, "float32": _float32}
    for function in arithmetic.SHARED:
        scope[function.__name__] = triton.jit(FunctionType(function.__code__, scope))
    return [scope[function.__name__] for function in arithmetic.SHARED]


mix, random_word, draw_key, random_ticks, scramble, tanh_up_to_nine = _compile_shared()


@triton.jit
def load_key(keys: tl.tensor, index: tl.tensor) -> tuple:
    return tl.load(keys + 2 * index).to(tl.uint32), tl.load(keys + 2 * index + 1).to(tl.uint32)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    return tanh_up_to_nine(tl.clamp(x, -9.0, 9.0, propagate_nan=tl.PropagateNan.ALL))
