"""A round of training in plain torch: the definition that the fused kernels must match."""

import torch
from torch import Tensor

from leeway.compute.streams import uniform
from leeway.training.engines.problem import EPSILON, Problem, Runs

# Library products round differently at different sizes, so every call gets this many runs.
_GROUP = 16


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    """Update `runs.state` by one pass over the (run, row) order. Returns each mean batch loss."""
    losses = []
    for rows in torch.arange(len(runs), device=order.device).split(_GROUP):
        padded = torch.cat([rows, rows[:1].expand(_GROUP - len(rows))])
        group = runs.select(padded)
        losses.append(_train_group(problem, group, order[padded])[: len(rows)])
        runs.state[rows] = group.state[: len(rows)]
    return torch.cat(losses)


def _train_group(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    first, second = problem.regimen.betas
    weights, mean, square = runs.state.unbind(1)
    total = torch.zeros_like(runs.dropout)
    drops = bool(runs.dropout.any())
    for batch, rows in enumerate(order.split(problem.batch_size, 1)):
        step = runs.rounds * problem.steps + batch
        dropout = _dropout(problem, runs, step, rows.shape[1]) if drops else ()
        x, y = problem.inputs[rows], problem.targets[rows]
        if not problem.learns:
            size = rows.shape[1] * problem.steps / order.shape[1]
            total += size * problem.network.loss(weights, x, y, dropout)
            continue
        with torch.enable_grad():
            tracked = weights.detach().requires_grad_()
            loss = problem.network.loss(tracked, x, y, dropout)
            gradient = torch.autograd.grad(loss.sum(), tracked)[0] * problem.wiring

        rate, correction = problem.schedule[step.clamp(max=len(problem.schedule) - 1)].split(1, 1)
        mean.copy_(first * mean + (1 - first) * gradient)
        square.copy_(second * square + (1 - second) * gradient * gradient)
        weights.sub_(rate * mean / (square.sqrt() * correction + EPSILON))
        total += loss.detach()
    return total / problem.steps


def _dropout(problem: Problem, runs: Runs, step: Tensor, rows: int) -> tuple[Tensor, ...]:
    draws = uniform(runs.mask_keys, step, sum(problem.network.hidden), problem.batch_size)
    return problem.network.dropout_factors(draws.mT[:, :rows], runs.dropout[:, None, None])
