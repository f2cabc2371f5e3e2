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


def drifted(founders: Tensor, generations: Tensor, laws: Laws, seed: int) -> Tensor:
    """Each (organism, gene) founder after its own number of births."""
    result = founders
    lineage = _lineage(founders, slice(None), laws, seed, "drift")
    for generation, genomes in enumerate(islice(lineage, int(generations.max()) + 1)):
        result = torch.where(generations[:, None] == generation, genomes, result)
    return result


def drifting_leak(generations: np.ndarray, laws: Laws, seed: int) -> np.ndarray:
    """The leak's mean, 10th and 90th percentile after each of these mean numbers of births."""
    lineage = _lineage(founder_genomes(seed, _LINEAGES)[:, LEAK], LEAK, laws, seed, "leak drift")
    spreads = [
        spread_of(leak.double().numpy())
        for leak in islice(lineage, int(np.nanmax(generations)) + 2)
    ]
    return np.array(
        [
            np.interp(generations, range(len(spreads)), values)
            for values in zip(*spreads, strict=True)
        ]
    )


def _lineage(
    values: Tensor, genes: slice | int, laws: Laws, seed: int, purpose: str
) -> Iterator[Tensor]:
    low, high = (bound[genes] for bound in gene_bounds(values.device))
    key = stream_key(seed, purpose)
    positions = torch.arange(values.numel(), device=values.device).view(values.shape)
    for generation in count():
        yield values
        words = random_word(*draw_key(*key, generation), positions)
        values = mutated(laws, values, words).clamp(low, high)
