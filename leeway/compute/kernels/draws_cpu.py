"""Random draws on the CPU."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from leeway.compute.kernels.across_lanes import any_set
from leeway.compute.kernels.arithmetic import draw_key, random_ticks, scramble
from leeway.compute.kernels.cpu import inline, kernel, spread
from leeway.compute.kernels.exponentials import log, polynomial
from leeway.compute.kernels.vectors import (
    REGISTER,
    as_floats,
    counting,
    gated,
    load_like,
    sqrt,
    store,
    zeros,
)

# Each step of hashing waits for the last, so several registers go side by side.
_FOR_NUMBERS, _FOR_SHUFFLES = (0,) * 4, (0,) * 16
# Giles's (2010) single-precision fits of erfinv(x) / x, from the highest power down.
_CENTRE = (
    2.81022636e-8,
    3.43273939e-7,
    -3.5233877e-6,
    -4.39150654e-6,
    2.1858087e-4,
    -1.25372503e-3,
    -4.17768164e-3,
    0.246640727,
    1.50140941,
)
_TAILS = (
    -2.00214257e-4,
    1.00950558e-4,
    1.34934322e-3,
    -3.67342844e-3,
    5.73950773e-3,
    -7.6224613e-3,
    9.43887047e-3,
    1.00167406,
    2.83297682,
)


def fill_uniform(out: Tensor, keys: Tensor, draws: Tensor, skip: int) -> None:
    spread(_numbers, len(out), out, keys, draws, skip, False)


def fill_normal(out: Tensor, keys: Tensor, draws: Tensor, skip: int) -> None:
    spread(_numbers, len(out), out, keys, draws, skip, True)


def fill_shuffles(out: Tensor, keys: Tensor, draws: Tensor, blocks: int, bits: int) -> None:
    spread(_shuffles, len(out), out, keys, draws, blocks, bits)


@kernel
def _numbers(
    first: int,
    last: int,
    out: np.ndarray,
    keys: np.ndarray,
    draws: np.ndarray,
    skip: int,
    normal: bool,
) -> None:
    count, lanes = out.shape[1], counting(zeros(_FOR_NUMBERS))
    rest = np.empty(len(lanes), np.float32)
    for row in range(first, last):
        key0, key1 = draw_key(keys[row, 0], keys[row, 1], draws[row])
        for start in range(0, count, len(lanes)):
            numbers = as_floats(random_ticks(key0, key1, lanes + (skip + start))) * 2.0**-24
            if normal:
                numbers = _to_normal(numbers)
            if start + len(lanes) <= count:
                store(out, (row, start), numbers)
                continue
            store(rest, 0, numbers)
            for index in range(start, count):
                out[row, index] = rest[index - start]


@inline
def _to_normal(uniform: Any) -> Any:
    x = 2 * uniform - (1 - 2.0**-24)
    depth = log(1 / ((1 - x) * (1 + x)))
    ratio, beyond = polynomial(_CENTRE, depth - 2.5), gated(depth, depth - 5)
    if any_set(beyond):
        ratio = ratio - gated(ratio, beyond) + gated(polynomial(_TAILS, sqrt(depth) - 3), beyond)
    return math.sqrt(2) * x * ratio


@kernel
def _shuffles(
    first: int,
    last: int,
    out: np.ndarray,
    keys: np.ndarray,
    draws: np.ndarray,
    blocks: int,
    bits: int,
) -> None:
    count = out.shape[1]
    lanes = counting(zeros(_FOR_SHUFFLES))
    images = np.empty((blocks << bits) + len(lanes), np.uint32)
    for row in range(first, last):
        key0, key1 = draw_key(keys[row, 0], keys[row, 1], draws[row])
        for index in range(0, blocks << bits, len(lanes)):
            store(images, index, scramble(key0, key1, lanes + index, blocks, bits))
        for start in range(0, count, REGISTER):
            line = load_like(images, start, counting(zeros((0,))))
            if start + REGISTER <= count and not any_set((count - 1 - line) >> 31):
                store(out, (row, start), line)
                continue
            for index in range(start, min(start + REGISTER, count)):
                image = images[index]
                while image >= count:
                    image = images[image]
                out[row, index] = image
