"""Mutation without selection: what the same number of births would do to a genome by chance."""

import math
from itertools import count

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import LEAK
from leeway.compute.kernels.arithmetic import draw_key, random_word, stream_key
from leeway.evolution.measures.census import spread_of
from leeway.evolution.worlds.genomes import founder_genomes, gene_bounds
from leeway.evolution.worlds.rules import mutated
from leeway.evolution.worlds.state import CERTAIN, Laws

_LINEAGES = 1024


def drifted(founders: Tensor, generations: Tensor, laws: Laws, seeds: list[int]) -> Tensor:
    """Each (seed, organism, gene) founder after its own number of births.

    Most births leave a gene alone, so each gene jumps from one mutation to its next.
    """
    if len(seeds) > 1 and not founders.is_cuda:  # one seed's genomes fit in a CPU's cache
        alone = zip(founders.split(1), generations.split(1), seeds, strict=True)
        return torch.cat([drifted(own, births, laws, [seed]) for own, births, seed in alone])
    if not laws.mutation_rate:
        return founders
    spared = 1 - laws.mutation_rate / CERTAIN
    always, bounds = laws._replace(mutation_rate=CERTAIN), gene_bounds(founders.device)
    genomes, births_left = founders, generations[..., None].double()
    for step in count():
        share = (_words(genomes, seeds, "drift waits", step).double() + 0.5) / 2**32
        births_left = births_left - 1 - (share.log() / math.log(spared or 1e-300)).floor()
        if not (due := births_left >= 0).any():
            break
        changed = mutated(always, genomes, _words(genomes, seeds, "drift", step))
        genomes = torch.where(due, changed.clamp(*bounds), genomes)
    return genomes


def drifting_leak(generations: np.ndarray, laws: Laws, seed: int) -> np.ndarray:
    """The leak's mean, 10th and 90th percentile after each of these mean numbers of births."""
    leaks = founder_genomes(seed, _LINEAGES)[None, :, LEAK]
    low, high = (bound[LEAK] for bound in gene_bounds(leaks.device))
    spreads = []
    for birth in range(int(np.nanmax(generations)) + 2):
        spreads.append(spread_of(leaks[0].double().numpy()))
        leaks = mutated(laws, leaks, _words(leaks, [seed], "leak drift", birth)).clamp(low, high)
    return np.array(
        [np.interp(generations, range(len(spreads)), own) for own in np.array(spreads).T]
    )


def _words(like: Tensor, seeds: list[int], purpose: str, draw: int) -> Tensor:
    """A random word for each of the (seed, ...) values."""
    positions = torch.arange(like[0].numel(), device=like.device)
    keys = positions.new_tensor([draw_key(*stream_key(seed, purpose), draw) for seed in seeds])
    return random_word(keys[:, :1], keys[:, 1:], positions).view(like.shape)
