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


@contextmanager
def seeded(seed: int, on_gpu: bool = False) -> Iterator[None]:
    """Seed torch, numpy and `random`. The CPU's generators then go back to how they were."""
    before = torch.get_rng_state(), np.random.get_state(), random.getstate()  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    if on_gpu:
        torch.cuda.manual_seed(seed)
    try:
        yield
    finally:
        torch.set_rng_state(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
        random.setstate(before[2])
