"""The user's code draws from the libraries' global generators, so those are seeded around it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from leeway.compute.kernels.arithmetic import stream_key
from leeway.jobs.digest import digest


def seed_for(*place: object) -> int:
    """One seed for each place, such as a stream's key and a step. The generators take 32 bits."""
    return int(digest(place)[:8], 16)


def starting_seed(seed: int, purpose: str) -> int:
    """A main run starts as it would after `torch.manual_seed(seed)`."""
    return seed if purpose == "init" and seed < 2**32 else seed_for(stream_key(seed, purpose))


def seed_generators(seed: int, on_gpu: bool = False) -> None:
    """Those of torch, numpy and `random`."""
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    if on_gpu:
        torch.cuda.manual_seed(seed)


@contextmanager
def seeded(seed: int, on_gpu: bool = False) -> Iterator[None]:
    with generators_kept():
        seed_generators(seed, on_gpu)
        yield


@contextmanager
def generators_kept() -> Iterator[None]:
    """The CPU's generators go back to how they were, which costs more than a small model's step."""
    before = torch.get_rng_state(), np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        torch.set_rng_state(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
        random.setstate(before[2])
