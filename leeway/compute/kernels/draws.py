"""The kernels that draw random numbers, and their rehearsals."""

from collections.abc import Iterator

import torch
from torch import Tensor

from leeway.compute.dispatch import Form, Kernel
from leeway.compute.kernels import draws_cpu, draws_torch
from leeway.compute.kernels.arithmetic import stream_key
from leeway.compute.rehearsal import Rehearsal, Results


def _triton_uniform() -> Form:
    from leeway.compute.kernels.draws_gpu import fill_uniform

    return fill_uniform


def _triton_shuffles() -> Form:
    from leeway.compute.kernels.draws_gpu import fill_shuffles

    return fill_shuffles


UNIFORM = Kernel("random draws", draws_torch.fill_uniform, draws_cpu.fill_uniform, _triton_uniform)
SHUFFLES = Kernel("shuffles", draws_torch.fill_shuffles, draws_cpu.fill_shuffles, _triton_shuffles)


def shuffled_range(count: int) -> tuple[int, int]:
    """The blocks and bits of a range that is slightly larger than count."""
    bits = max(4, count.bit_length() // 2)
    return max(16, -(-count >> bits)), bits


def uniform_rehearsals(device: torch.device) -> Iterator[Rehearsal]:
    """One compiled form serves every size. This size takes two whole programs and part of one."""

    def perform(fill: Form) -> Results:
        out = torch.zeros(2, 2500, dtype=torch.float32, device=device)
        fill(out, *_keys_and_draws(device), 12345)
        return {"the numbers": out}

    yield Rehearsal(UNIFORM, "uniform", perform)


def shuffle_rehearsals(count: int, device: torch.device) -> Iterator[Rehearsal]:
    def perform(fill: Form) -> Results:
        out = torch.zeros(2, count, dtype=torch.int32, device=device)
        fill(out, *_keys_and_draws(device), *shuffled_range(count))
        return {"the order": out}

    yield Rehearsal(SHUFFLES, f"{count} rows", perform)


def _keys_and_draws(device: torch.device) -> tuple[Tensor, Tensor]:
    keys = [stream_key(seed, "rehearsal") for seed in (0, 1)]
    return torch.tensor(keys, device=device), torch.tensor([0, 2**31 - 9], device=device)
