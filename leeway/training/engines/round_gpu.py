"""A round of training on a GPU. One Triton program takes one run through the whole round."""

from itertools import pairwise

import torch
import triton
from torch import Tensor

from leeway.compute.kernels.gpu import constant
from leeway.training.engines import blocked_gpu, resident_gpu
from leeway.training.engines.problem import Problem, Runs


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    losses, network = torch.empty_like(runs.dropout), problem.network
    arrays = (
        *(losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order),
        *(problem.inputs, problem.targets, problem.wiring, problem.schedule),
    )
    # Held-out rows may be fewer than a batch. They take the variant that was rehearsed even so.
    batch = problem.batch_size if problem.learns else problem.regimen.batch_size
    tiles = [triton.next_power_of_2(width) for width in network.widths]
    batch_tile = triton.next_power_of_2(batch)
    settings = {
        "SETTLED": len(problem.schedule) - 1,
        "WIDTHS": tuple(map(constant, network.widths)),
        "SIZE": network.size,
        "RELU": network.activation == "relu",
        "MESH": network.mesh,
        "CLASSIFIES": network.classifies,
        "LEARNS": problem.learns,
        "row_count": problem.row_count,
        "steps": problem.steps,
        "BATCH": batch,
        "BETAS": tuple(map(constant, problem.regimen.betas)),
        "num_stages": 1,  # a step reads what the last one wrote, so nothing may be read ahead
    }
    padded_weights = sum(inputs * outputs for inputs, outputs in pairwise(tiles))
    if max(64, batch_tile) * padded_weights <= 2**13:
        resident_gpu.train_resident[(len(runs),)](
            *arrays,
            **settings,
            TILES=tuple(map(constant, tiles)),
            BATCH_TILE=batch_tile,
            num_warps=1,
        )
    else:
        scratch = losses.new_empty(len(runs), 2, batch * sum(network.widths))
        blocked_gpu.train_blocked[(len(runs),)](*arrays, scratch, **settings, num_warps=4)
    return losses
