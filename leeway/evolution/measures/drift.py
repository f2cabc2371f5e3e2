"""Mutation without selection: what the same number of births would do to a genome by chance."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import LEAK
from leeway.compute.kernels.arithmetic import draw_key, random_word, stream_key
from leeway.evolution.measures.census import spread_of
from leeway.evolution.worlds.genomes import founder_genomes, gene_bounds
from leeway.evolution.worlds.rules import mutated
from leeway.evolution.worlds.state import Laws

_LINEAGES = 1024


def drifted(founders: Tensor, generations: Tensor, laws: Laws, seeds: list[int]) -> Tensor:
    """Each (seed, organism, gene) founder after its own number of births."""
    if len(seeds) > 1 and not founders.is_cuda:  # one seed's genomes fit in a CPU's cache
        alone = zip(founders.split(1), generations.split(1), seeds, strict=True)
        return torch.cat([drifted(own, births, laws, [seed]) for own, births, seed in alone])
    result = founders
    lineage = _lineage(founders, slice(None), laws, seeds, "drift")
    for generation, genomes in enumerate(islice(lineage, int(generations.max()) + 1)):
        result = torch.where(generations[..., None] == generation, genomes, result)
    return result


def drifting_leak(generations: np.ndarray, laws: Laws, seed: int) -> np.ndarray:
    """The leak's mean, 10th and 90th percentile after each of these mean numbers of births."""
    leaks = founder_genomes(seed, _LINEAGES)[None, :, LEAK, None]
    lineage = _lineage(leaks, LEAK, laws, [seed], "leak drift")
    spreads = [
        spread_of(leak.flatten().double().numpy())
        for leak in islice(lineage, int(np.nanmax(generations)) + 2)
    ]
    return np.array(
        [
            np.interp(generations, range(len(spreads)), values)
            for values in zip(*spreads, strict=True)
        ]
    )


def _lineage(
    values: Tensor, genes: slice | int, laws: Laws, seeds: list[int], purpose: str
) -> Iterator[Tensor]:
    """(seed, organism, gene) values, generation after generation."""
    low, high = (bound[genes] for bound in gene_bounds(values.device))
    keys = [stream_key(seed, purpose) for seed in seeds]
    positions = torch.arange(values[0].numel(), device=values.device).view(values.shape[1:])
    for generation in count():
        yield values
        own = positions.new_tensor([draw_key(*key, generation) for key in keys])
        words = random_word(own[:, 0, None, None], own[:, 1, None, None], positions)
        values = mutated(laws, values, words).clamp(low, high)
