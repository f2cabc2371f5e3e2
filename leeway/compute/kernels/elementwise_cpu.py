"""numba's forms of the elementwise reads and writes: one element at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from leeway.compute.kernels import elementwise
from leeway.compute.kernels.cpu import INLINE, inline


def compile_for_numba(*functions: Callable[..., Any]) -> None:
    """Let kernels call these functions, which are written with `elementwise`."""
    for function in functions:
        inline(function)


def _stands_for(original: Callable[..., Any]) -> Callable[[Any], None]:
    def register(function: Any) -> None:
        overload(original, jit_options=INLINE, strict=False)(lambda *_: function)

    return register


@_stands_for(elementwise.get)
def _get(array: Any, index: Any) -> Any:
    return array[np.uintp(index)]


@_stands_for(elementwise.put)
def _put(array: Any, index: Any, value: Any, when: Any) -> None:
    if when:
        array[np.uintp(index)] = value


@_stands_for(elementwise.add)
def _add(array: Any, index: Any, value: Any, when: Any) -> None:
    if when:
        array[np.uintp(index)] += value


@_stands_for(elementwise.raise_to)
def _raise_to(array: Any, index: Any, value: Any, when: Any) -> None:
    if when:
        array[np.uintp(index)] = max(array[np.uintp(index)], value)


@_stands_for(elementwise.where)
def _where(condition: Any, yes: Any, no: Any) -> Any:
    return yes if condition else no


@_stands_for(elementwise.float32)
def _float32(value: Any) -> np.float32:
    return np.float32(value)
