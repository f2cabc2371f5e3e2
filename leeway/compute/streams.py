"""Random numbers as a function of (seed, purpose, draw, position), the same on every device.

Nothing here has state, so a seed's numbers never depend on what else is drawn, or in what order.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from leeway.compute.dispatch import Engine, Form, gpu_engine
from leeway.compute.kernels import draws_cpu, draws_torch
from leeway.compute.kernels.arithmetic import stream_key
from leeway.compute.kernels.draws import SHUFFLES, UNIFORM, shuffled_range

CPU = torch.device("cpu")


def stream_keys(seeds: Iterable[int], purpose: str, device: torch.device = CPU) -> Tensor:
    """(seed, 2) words that name each seed's stream for one purpose."""
    return torch.tensor([stream_key(seed, purpose) for seed in seeds], device=device)


def uniform(keys: Tensor, draws: Tensor, *shape: int, skip: int = 0) -> Tensor:
    """(key, *shape) multiples of 2**-24 in [0, 1), from one numbered draw of each stream.

    `skip` passes over that many leading rows, so that a large draw can be taken in parts.
    """
    return _filled(UNIFORM.on(_engine(keys)), keys, draws, shape, skip)


def normal(keys: Tensor, draws: Tensor, *shape: int, skip: int = 0) -> Tensor:
    """As `uniform`, through the inverse of the normal distribution function."""
    if keys.is_cuda:
        return draws_torch.to_normal(uniform(keys, draws, *shape, skip=skip))
    return _filled(draws_cpu.fill_normal, keys, draws, shape, skip)


def shuffles(keys: Tensor, draws: Tensor, count: int) -> Tensor:
    """(key, count) permutations of range(count).

    Each index goes through a keyed bijection of a slightly larger range, again and again until it
    lands below count. Unlike swapping or sorting, that needs no other index.
    """
    out = keys.new_empty((len(keys), count), dtype=torch.int32)
    SHUFFLES.on(_engine(keys))(out, keys, draws, *shuffled_range(count))
    return out


class Stream:
    """One seed's numbers for one purpose. Asking twice gives the same numbers.

    With a list of seeds, each result has a dimension for them just before its `shape`.
    """

    def __init__(
        self, seed: int | list[int], purpose: str, device: torch.device = CPU, skip: int = 0
    ) -> None:
        seeds = seed if isinstance(seed, list) else [seed]
        self._keys, self._skip = stream_keys(seeds, purpose, device), skip
        self._seeds = (len(seeds),) if isinstance(seed, list) else ()

    def uniform(self, *shape: int) -> Tensor:
        return uniform(*self._draws(range(1)), *shape, skip=self._skip).view((*self._seeds, *shape))

    def normal(self, *shape: int) -> Tensor:
        return self.normal_at(range(1), *shape)[0]

    def normal_at(self, steps: range, *shape: int) -> Tensor:
        """(step, *shape), with a draw of its own for each step."""
        numbers = normal(*self._draws(steps), *shape, skip=self._skip)
        return numbers.view(len(steps), *self._seeds, *shape)

    def _draws(self, steps: range) -> tuple[Tensor, Tensor]:
        draws = torch.arange(steps.start, steps.stop, device=self._keys.device)
        if self._seeds:
            draws = draws.repeat_interleave(len(self._keys))
        return self._keys.repeat(len(steps), 1), draws


def _filled(fill: Form, keys: Tensor, draws: Tensor, shape: tuple[int, ...], skip: int) -> Tensor:
    out = keys.new_empty((len(keys), math.prod(shape)), dtype=torch.float32)
    fill(out, keys, draws, skip * math.prod(shape[1:]))
    return out.view(len(keys), *shape)


def _engine(keys: Tensor) -> Engine:
    """All engines give the same bits, so a CPU always takes the fast one."""
    return gpu_engine.get() if keys.is_cuda else "numba"
