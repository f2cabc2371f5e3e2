"""What the Triton kernels share.

Triton compiles a variant for each argument that is 1, a multiple of 16 or an aligned pointer. What
varies within a job is marked `do_not_specialize`, so that the job runs the variants it rehearsed.
"""

from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

import triton
import triton.language as tl

from leeway.compute.kernels import arithmetic


def constant(value: float) -> Any:
    """A global that kernels may read. The interpreter's constexpr lacks some operators."""
    return value if triton.knobs.runtime.interpret else tl.constexpr(value)


@triton.jit
def _float32(value: tl.tensor) -> tl.tensor:
    return (value + tl.full((), 0, tl.float32)).to(tl.float32)


# Triton evaluates the annotations of arguments, and takes only its own types.
_SCOPE: dict[str, Any] = {"tl": tl, "float32": _float32}
_SCOPE |= dict.fromkeys(["Any", "Each", "Laws", "State"], tl.tensor)


def compile_for_triton(
    functions: Sequence[Callable[..., Any]], forms: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Plain functions of one module as Triton functions, by name.

    Their calls find each other, `forms` and the shared arithmetic, and the module's numbers become
    constants.
    """
    own = functions[0].__globals__
    scope = {
        name: constant(value) if type(value) in (int, float) else value
        for name, value in own.items()
    }
    scope |= _SCOPE | dict(forms)
    for function in functions:
        scope[function.__name__] = triton.jit(FunctionType(function.__code__, scope))
    return {function.__name__: scope[function.__name__] for function in functions}


_SCOPE |= compile_for_triton(arithmetic.SHARED)
draw_key, random_ticks, scramble, _half_tanh = (
    _SCOPE[name] for name in ("draw_key", "random_ticks", "scramble", "half_tanh")
)


@triton.jit
def load_key(keys: tl.tensor, index: tl.tensor) -> tl.tuple:
    return tl.load(keys + 2 * index).to(tl.uint32), tl.load(keys + 2 * index + 1).to(tl.uint32)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    """As `tanh_up_to_nine`. Here a division takes seven instructions, and rsqrt takes one."""
    p, q = _half_tanh(tl.clamp(x, -9.0, 9.0, propagate_nan=tl.PropagateNan.ALL))
    root = tl.rsqrt(p * p + q * q)
    return (p + p) * q * (root * root)
