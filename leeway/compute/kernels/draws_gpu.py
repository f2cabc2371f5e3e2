"""Random draws on a GPU, equal bit for bit to those on the CPU."""

from operator import index

import triton
import triton.language as tl
from torch import Tensor

from leeway.compute.kernels.gpu import constant, draw_key, load_key, random_ticks, scramble

_CHUNK = constant(1024)


def fill_uniform(out: Tensor, keys: Tensor, draws: Tensor, skip: int) -> None:
    _uniform[_grid(out)](out, keys, draws, out.shape[1], skip)


def fill_shuffles(out: Tensor, keys: Tensor, draws: Tensor, blocks: int, bits: int) -> None:
    _shuffles[_grid(out)](out, keys, draws, out.shape[1], blocks, bits)


def _grid(out: Tensor) -> tuple[int]:
    return (len(out) * triton.cdiv(out.shape[1], index(_CHUNK)),)


@triton.jit
def _chunk(out: tl.tensor, keys: tl.tensor, draws: tl.tensor, count: tl.tensor) -> tl.tuple:
    """This program's addresses, their positions in their row, and that row's key."""
    chunks = tl.cdiv(count, _CHUNK)
    row = tl.program_id(0) // chunks
    position = tl.program_id(0) % chunks * _CHUNK + tl.arange(0, _CHUNK)
    key0, key1 = load_key(keys, row)
    key0, key1 = draw_key(key0, key1, tl.load(draws + row).to(tl.uint32))
    return out + row.to(tl.int64) * count + position, position, key0, key1


@triton.jit(do_not_specialize=["keys", "draws", "count", "skip"])
def _uniform(
    out: tl.tensor, keys: tl.tensor, draws: tl.tensor, count: tl.tensor, skip: tl.tensor
) -> None:
    at, position, key0, key1 = _chunk(out, keys, draws, count)
    ticks = random_ticks(key0, key1, (skip + position).to(tl.uint32))
    tl.store(at, ticks.to(tl.float32) * 2**-24, position < count)


@triton.jit(do_not_specialize=["keys", "draws", "count", "blocks", "bits"])
def _shuffles(
    out: tl.tensor,
    keys: tl.tensor,
    draws: tl.tensor,
    count: tl.tensor,
    blocks: tl.tensor,
    bits: tl.tensor,
) -> None:
    at, position, key0, key1 = _chunk(out, keys, draws, count)
    blocks, bits = blocks.to(tl.uint32), bits.to(tl.uint32)
    image = tl.where(position < count, position, 0).to(tl.uint32)
    image = scramble(key0, key1, image, blocks, bits)
    while tl.max(image.to(tl.int32)) >= count:
        outside = image.to(tl.int32) >= count
        image = tl.where(outside, scramble(key0, key1, image, blocks, bits), image)
    tl.store(at, image.to(tl.int32), position < count)
