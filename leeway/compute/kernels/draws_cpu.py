"""Random draws on the CPU."""

import numpy as np
from torch import Tensor

from leeway.compute.kernels.across_lanes import any_set
from leeway.compute.kernels.arithmetic import draw_key, random_ticks, scramble
from leeway.compute.kernels.cpu import kernel, spread
from leeway.compute.kernels.vectors import REGISTER, counting, load_like, store, zeros

_REGISTERS = (0,) * 16  # each step of scrambling waits for the last, so several go side by side


def fill_uniform(out: Tensor, keys: Tensor, draws: Tensor, skip: int) -> None:
    spread(_uniform, len(out), out, keys, draws, skip)


def fill_shuffles(out: Tensor, keys: Tensor, draws: Tensor, blocks: int, bits: int) -> None:
    spread(_shuffles, len(out), out, keys, draws, blocks, bits)


@kernel
def _uniform(
    first: int, last: int, out: np.ndarray, keys: np.ndarray, draws: np.ndarray, skip: int
) -> None:
    for row in range(first, last):
        key0, key1 = draw_key(keys[row, 0], keys[row, 1], draws[row])
        for position in range(out.shape[1]):
            ticks = np.int32(random_ticks(key0, key1, skip + position))
            out[row, position] = np.float32(ticks) * np.float32(2**-24)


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
    lanes = counting(zeros(_REGISTERS))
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
