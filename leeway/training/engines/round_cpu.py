"""A round of training as one numba kernel."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from leeway.compute.kernels.across_lanes import dots, transpose_square
from leeway.compute.kernels.arithmetic import draw_key
from leeway.compute.kernels.cpu import inline, kernel, spread
from leeway.compute.kernels.products import HALF, aligned_zeros
from leeway.compute.kernels.vectors import (
    LANES,
    REGISTER,
    as_floats,
    counting,
    gated,
    load_like,
    store,
)
from leeway.training.engines.passes_cpu import Masks, Workspace, backward, forward, workspace
from leeway.training.engines.problem import EPSILON, Problem, Runs

f32 = np.float32


class _Lesson(NamedTuple):
    """A Problem, as numba takes it."""

    inputs: np.ndarray
    targets: np.ndarray
    wiring: np.ndarray
    schedule: np.ndarray
    batch_size: int
    betas: tuple[float, float]
    classifies: bool
    learns: bool


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    losses, network = torch.empty_like(runs.dropout), problem.network
    lesson = _Lesson(
        problem.inputs.numpy(),
        problem.targets.numpy(),
        problem.wiring.numpy(),
        problem.schedule.numpy(),
        problem.batch_size,
        problem.regimen.betas,
        network.classifies,
        problem.learns,
    )
    lanes = HALF if problem.batch_size <= HALF else LANES
    shape = np.array(network.widths), network.activation == "relu", (0,) * (lanes // REGISTER)
    arrays = losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order
    spread(_train, len(runs), *arrays, lesson, *shape)
    return losses


@kernel
def _train(
    first: int,
    last: int,
    losses: np.ndarray,
    state: np.ndarray,
    rounds: np.ndarray,
    dropout: np.ndarray,
    mask_keys: np.ndarray,
    order: np.ndarray,
    lesson: _Lesson,
    widths: np.ndarray,
    relu: bool,
    registers: tuple[int, ...],
) -> None:
    net = workspace(widths, relu, state.shape[2], lesson.batch_size, registers)
    wanted = aligned_zeros(widths[-1], net.values.shape[1])
    for run in range(first, last):
        own = state[run], rounds[run], dropout[run], mask_keys[run], order[run]
        losses[run] = _round(lesson, net, wanted, *own)


@inline
def _round(
    lesson: _Lesson,
    net: Workspace,
    wanted: np.ndarray,
    state: np.ndarray,
    done: int,
    dropout: np.float32,
    mask_key: np.ndarray,
    order: np.ndarray,
) -> float:
    total, size, steps = 0.0, lesson.batch_size, -(-len(order) // lesson.batch_size)
    lanes = net.values.shape[1]
    for batch in range(steps):
        rows, step = order[batch * size : (batch + 1) * size], done * steps + batch
        key = draw_key(mask_key[0], mask_key[1], step)
        share = 1 if lesson.learns else len(rows) * steps / len(order)
        for at in range(0, len(rows), lanes):
            part, masks = rows[at : at + lanes], Masks(dropout, key, at, size)
            _gather(net.values, lesson.inputs, part)
            forward(net, state[0], masks)
            _gather(wanted, lesson.targets, part)
            ends = net.values[-len(wanted) :], wanted, len(part), len(rows)
            total += share * (
                _cross_entropy(*ends) if lesson.classifies else _squared_error(*ends, net.zero)
            )
            if lesson.learns:
                backward(net, state[0], masks)
        if lesson.learns:
            _adam(lesson, state, net.gradient, step)
    return total / steps


@inline
def _gather(into: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    """into[column, lane] = table[rows[lane], column], in whole squares where it can be."""
    squared = table.shape[1] // REGISTER * REGISTER if len(rows) % REGISTER == 0 else 0
    for lane in range(0, len(rows), REGISTER):
        for column in range(0, squared, REGISTER):
            transpose_square(into[column:, lane:], table[:, column:], rows[lane:])
    for column in range(squared, table.shape[1]):
        for lane in range(len(rows)):
            into[np.uintp(column), lane] = table[np.uint32(rows[lane]), np.uintp(column)]


@inline
def _squared_error(
    outputs: np.ndarray, targets: np.ndarray, lanes: int, rows: int, zero: Any
) -> float:
    """These lanes' part of the batch's loss. Its gradient replaces the outputs."""
    real, share = f32(lanes) - as_floats(counting(zero)), 1 / (rows * len(outputs))
    squares = zero
    for unit in range(len(outputs)):
        gap = load_like(outputs, (unit, 0), zero) - load_like(targets, (unit, 0), zero)
        error = gated(gap, real)
        squares += error * error
        store(outputs, (unit, 0), error * f32(2 * share))
    return float(dots(zero + 1, squares, zero, zero, zero)[0] * share)


@inline
def _cross_entropy(logits: np.ndarray, targets: np.ndarray, lanes: int, rows: int) -> float:
    """As _squared_error, for one-hot classes."""
    total = 0.0
    for lane in range(lanes):
        top, mass = logits[0, lane], f32(0)
        for unit in range(len(logits)):
            top = max(top, logits[unit, lane])
        for unit in range(len(logits)):
            total -= targets[unit, lane] * (logits[unit, lane] - top)
            logits[unit, lane] = np.exp(logits[unit, lane] - top)
            mass += logits[unit, lane]
        total += np.log(mass)
        for unit in range(len(logits)):
            logits[unit, lane] = (logits[unit, lane] / mass - targets[unit, lane]) / f32(rows)
    logits[:, lanes:] = 0
    return total / rows


@inline
def _adam(lesson: _Lesson, state: np.ndarray, gradient: np.ndarray, step: int) -> None:
    """Take a step, and clear the gradient for the next."""
    weights, means, squares = state[0], state[1], state[2]
    factors, betas = lesson.schedule[min(step, len(lesson.schedule) - 1)], lesson.betas
    rate, correction = factors[0], factors[1]
    for index in range(len(weights)):
        slope, gradient[index] = gradient[index] * lesson.wiring[index], 0
        mean = f32(betas[0]) * means[index] + f32(1 - betas[0]) * slope
        square = f32(betas[1]) * squares[index] + f32(1 - betas[1]) * slope * slope
        weights[index] -= rate * mean / (np.sqrt(square) * correction + f32(EPSILON))
        means[index], squares[index] = mean, square
