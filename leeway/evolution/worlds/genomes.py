"""The founders' genomes, and the range of each gene."""

import torch
from torch import Tensor

from leeway.compute.controller import DECAY, GENES, LEAK, RATE, SENSE_NAMES, WEIGHT_BOUND, matrices
from leeway.compute.streams import Stream

_RANGES = {LEAK: (0.05, 0.95), RATE: (0, 1), DECAY: (0, 0.99)}
_FOUNDER_RANGES = _RANGES | {RATE: (0, 0.2)}
_OTHER_COLOUR = {"green": "purple", "purple": "green"}
# For each sense, the one that would take its value if the plants swapped colours.
MIRRORED_SENSES = [
    SENSE_NAMES.index(" ".join(_OTHER_COLOUR.get(word, word) for word in name.split()))
    for name in SENSE_NAMES
]


def gene_bounds(device: torch.device) -> tuple[Tensor, Tensor]:
    high = torch.full((GENES,), WEIGHT_BOUND, dtype=torch.float32)
    low = -high
    for gene, (least, most) in _RANGES.items():
        low[gene], high[gene] = least, most
    return low.to(device), high.to(device)


def founder_genomes(seed: int, count: int) -> Tensor:
    """Random controllers. The first ones are the same however many are drawn."""
    genomes = Stream(seed, "founders").normal(count, GENES)
    for matrix in matrices(genomes):
        matrix /= matrix.shape[1] ** 0.5
    shares = Stream(seed, "founders' traits").uniform(count, len(_RANGES))
    for share, (gene, (least, most)) in zip(shares.T, _FOUNDER_RANGES.items(), strict=True):
        genomes[:, gene] = least + share * (most - least)
    return genomes.clamp(*gene_bounds(genomes.device))


def mirrored(genomes: Tensor) -> Tensor:
    """Controllers that treat purple plants as these treat green ones, and the other way round."""
    mirrors = genomes.clone()
    matrices(mirrors)[0][..., : len(SENSE_NAMES), :] = matrices(genomes)[0][..., MIRRORED_SENSES, :]
    return mirrors
