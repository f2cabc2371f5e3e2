"""exp and log of vectors, to float32 accuracy, over the ranges that kernels need."""

import math
from typing import Any

import numpy as np

from leeway.compute.kernels.cpu import inline
from leeway.compute.kernels.vectors import as_floats, clip, gated, same_bits

_FRACTION_BITS = 23
_LN2 = math.log(2)
_LN2_HEAD = 355 / 512  # so short that its multiples are exact
_ROUNDER = 1.5 * 2**_FRACTION_BITS + 127  # a sum with this ends in a whole, biased exponent
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.uint32))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(7, -1, -1))


@inline
def polynomial(factors: tuple[float, ...], x: Any) -> Any:
    """By Horner's rule, so the factors start with the highest power's."""
    total = x * factors[0] + factors[1]
    for factor in factors[2:]:
        total = total * x + factor
    return total


@inline
def exp(x: Any) -> Any:
    """For x up to 87. Below -87, where floats run out, it is 0."""
    held = clip(x, 87)
    rounded = held * (1 / _LN2) + _ROUNDER
    twos = rounded - _ROUNDER
    rest = held - twos * _LN2_HEAD - twos * (_LN2 - _LN2_HEAD)
    series = polynomial(_EXP_SERIES, rest)
    return gated(series * same_bits(same_bits(rounded) << _FRACTION_BITS), x + 87)


@inline
def log(x: Any) -> Any:
    """For finite x of 1 or more."""
    twos = (same_bits(x) - _ROOT_HALF) >> _FRACTION_BITS
    near_one = same_bits(same_bits(x) - (twos << _FRACTION_BITS))
    z = (near_one - 1) / (near_one + 1)
    s = z * z
    twice_atanh = z * (2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9)))))
    return as_floats(twos) * _LN2 + twice_atanh
