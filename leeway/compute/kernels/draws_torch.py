"""Random draws in plain torch: the definition that the fused kernels match bit for bit."""

import math

import torch
from torch import Tensor

from leeway.compute.kernels.arithmetic import draw_key, random_ticks, scramble


def fill_uniform(out: Tensor, keys: Tensor, draws: Tensor, skip: int) -> None:
    positions = torch.arange(skip, skip + out.shape[1], device=out.device)
    for rows, key in _in_parts(out, keys, draws):
        rows.copy_(random_ticks(*key, positions).float() * 2**-24)


def to_normal(uniform: Tensor) -> Tensor:
    """In place, by the inverse of the normal distribution function. numba agrees to rounding."""
    return uniform.mul_(2).sub_(1 - 2**-24).erfinv_().mul_(math.sqrt(2))


def fill_shuffles(out: Tensor, keys: Tensor, draws: Tensor, blocks: int, bits: int) -> None:
    count, indices = out.shape[1], torch.arange(blocks << bits, device=out.device)
    for rows, key in _in_parts(out, keys, draws):
        images = scramble(*key, indices, blocks, bits)
        order = images[:, :count]
        while (outside := order >= count).any():
            order = torch.where(outside, images.gather(1, order), order)
        rows.copy_(order)


def _in_parts(
    out: Tensor, keys: Tensor, draws: Tensor
) -> list[tuple[Tensor, tuple[Tensor, Tensor]]]:
    """Some rows at a time, with their draws' keys. The words take many times the result's room."""
    size = max(1, 2**24 // max(1, out.shape[1]))
    key0, key1 = draw_key(keys[:, :1], keys[:, 1:], draws[:, None])
    parts = zip(out.split(size), key0.split(size), key1.split(size), strict=True)
    return [(rows, (first, second)) for rows, first, second in parts]
