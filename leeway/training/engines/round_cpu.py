"""A round of training as one numba kernel."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from leeway.compute.kernels.across_lanes import (
    any_set,
    gathered,
    partial_dot,
    total,
    transpose_square,
)
from leeway.compute.kernels.arithmetic import draw_key
from leeway.compute.kernels.cpu import inline, kernel, spread
from leeway.compute.kernels.exponentials import exp, log
from leeway.compute.kernels.products import STRIP, aligned_zeros
from leeway.compute.kernels.vectors import (
    REGISTER,
    larger,
    load_like,
    loader,
    only_first,
    prefetch,
    sqrt,
    store,
    zeros,
)
from leeway.training.engines.passes_cpu import (
    Masks,
    Workspace,
    backward,
    forward,
    units_at,
    workspace,
)
from leeway.training.engines.problem import EPSILON, Problem, Runs

f32 = np.float32
_FLOATS_IN_CACHE, _CACHE_LINE = 2**16, 16
_load_register, _load_strip = loader(REGISTER), loader(STRIP)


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
    lanes = _rows_together(problem)
    shape = np.array(network.widths), network.activation == "relu", (0,) * (lanes // REGISTER)
    arrays = losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order
    spread(_train, len(runs), *arrays, lesson, *shape)
    return losses


def _rows_together(problem: Problem) -> int:
    # With 16 registers each unit reads all 64 rows anew, so a layer must stay in the nearest cache.
    outgrows_cache = REGISTER < 16 and max(problem.network.widths) > 64
    return STRIP if outgrows_cache or problem.batch_size <= STRIP else 64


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
    size = state.shape[2]
    net = workspace(widths, relu, size, lesson.batch_size, registers)
    spare = aligned_zeros(widths[-1], len(net.like)), np.empty(len(net.like), order.dtype)
    # A run's three vectors and then the wiring, in whole and aligned strips.
    own = aligned_zeros(4, -(-size // STRIP) * STRIP)
    _copy(own[3], lesson.wiring, size)
    for run in range(first, last):
        for slot in range(3):
            _copy(own[slot], state[run, slot], size)
        given = rounds[run], dropout[run], mask_keys[run], order[run]
        losses[run] = _round(lesson, net, *spare, own, *given)
        for slot in range(3 if lesson.learns else 0):
            _copy(state[run, slot], own[slot], size)


@inline
def _round(
    lesson: _Lesson,
    net: Workspace,
    wanted: np.ndarray,
    padded: np.ndarray,
    own: np.ndarray,
    done: int,
    dropout: np.float32,
    mask_key: np.ndarray,
    order: np.ndarray,
) -> float:
    mean, size, steps = 0.0, lesson.batch_size, -(-len(order) // lesson.batch_size)
    weights, lanes = own[0, : len(lesson.wiring)], len(net.like)
    inputs = units_at(net, 0, net.widths[0])
    outputs = units_at(net, len(net.values) // lanes - len(wanted), len(wanted))
    for batch in range(steps):
        rows, step = min(size, len(order) - batch * size), done * steps + batch
        key = draw_key(mask_key[0], mask_key[1], step)
        share = 1 / steps if lesson.learns else rows / len(order)
        for at in range(0, rows, lanes):
            masks, count = Masks(dropout, key, at, size), min(lanes, rows - at)
            start = batch * size + at
            part, upcoming = order[start : start + count], order[start + count : start + 2 * count]
            if count % REGISTER:  # the last row is repeated to fill its register
                for lane in range(lanes):
                    padded[lane] = part[min(lane, count - 1)]
                part = padded[: count + -count % REGISTER]
            _gather(inputs, lesson.inputs, part)
            _gather(wanted, lesson.targets, part)
            _prefetch_rows(lesson.inputs, upcoming)
            forward(net, weights, masks)
            _prefetch_rows(lesson.targets, upcoming)
            ends = outputs, wanted, count, rows
            mean += share * (
                _cross_entropy(*ends) if lesson.classifies else _squared_error(*ends, net.like)
            )
            if lesson.learns:
                backward(net, weights, masks)
        if lesson.learns:
            _adam(lesson, own, net.gradient, step)
    return mean


@inline
def _copy(into: np.ndarray, array: np.ndarray, count: int) -> None:
    """Assigning to a slice takes numba far longer to compile."""
    for index in range(count):
        into[np.uintp(index)] = array[np.uintp(index)]


@inline
def _gather(into: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    """into[column, lane] = table[rows[lane], column], in whole squares where it can be."""
    squared = table.shape[1] // REGISTER * REGISTER
    for column in range(0, squared, REGISTER):
        for lane in range(0, len(rows), REGISTER):
            transpose_square(into, (column, lane), table, rows, lane, column)
    for column in range(squared, table.shape[1]):
        for lane in range(0, len(rows), REGISTER):
            store(into, (column, lane), gathered(table, rows, lane, column))


@inline
def _prefetch_rows(table: np.ndarray, rows: np.ndarray) -> None:
    for column in range(0, table.shape[1] if table.size > _FLOATS_IN_CACHE else 0, _CACHE_LINE):
        for row in rows:
            prefetch(table, (row, column))


@inline
def _squared_error(
    outputs: np.ndarray, targets: np.ndarray, lanes: int, rows: int, like: Any
) -> float:
    """These lanes' part of the batch's loss. Its gradient replaces the outputs."""
    share, squares = 1 / (rows * len(outputs)), zeros((0,))
    for unit in range(len(outputs)):
        error = load_like(outputs, (unit, 0), like) - load_like(targets, (unit, 0), like)
        if lanes < len(like):
            error = only_first(lanes, error)
        squares += partial_dot(error, error)
        store(outputs, (unit, 0), error * (2 * share))
    return total(squares) * share


@inline
def _cross_entropy(logits: np.ndarray, targets: np.ndarray, lanes: int, rows: int) -> float:
    """As _squared_error, for one-hot classes."""
    losses = zero = zeros((0, 0))
    for lane in range(0, logits.shape[1], STRIP):
        top, mass, loss = _load_strip(logits, (0, lane)), zero, zero
        for unit in range(1, len(logits)):
            top = larger(top, _load_strip(logits, (unit, lane)))
        for unit in range(len(logits)):
            gap = _load_strip(logits, (unit, lane)) - top
            weight = exp(gap)
            mass, loss = mass + weight, loss - _load_strip(targets, (unit, lane)) * gap
            store(logits, (unit, lane), weight)
        losses += only_first(lanes - lane, loss + log(mass))
        for unit in range(len(logits)):
            error = _load_strip(logits, (unit, lane)) / mass - _load_strip(targets, (unit, lane))
            store(logits, (unit, lane), only_first(lanes - lane, error * (1 / rows)))
    return total(losses) / rows


@inline
def _adam(lesson: _Lesson, own: np.ndarray, gradient: np.ndarray, step: int) -> None:
    """Take a step, and clear the gradient for the next."""
    weights, means, squares, wiring = own[0], own[1], own[2], own[3]
    factors, (first, second) = lesson.schedule[min(step, len(lesson.schedule) - 1)], lesson.betas
    rate, correction = factors[0], factors[1]
    for at in range(0, len(weights), STRIP):
        slope = _load_strip(gradient, at) * _load_strip(wiring, at)
        mean = first * _load_strip(means, at) + (1 - first) * slope
        square = second * _load_strip(squares, at) + (1 - second) * slope * slope
        store(gradient, at, zeros((0, 0)))
        store(means, at, mean)
        store(squares, at, square)
        if any_set(mean):  # a long silent unit is spared the root and the division
            change = rate * mean / (sqrt(square) * correction + EPSILON)
            store(weights, at, _load_strip(weights, at) - change)
