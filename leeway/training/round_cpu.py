"""A round of training as one numba kernel.

Values are held as (unit, row), so that one vector covers many rows of a batch however narrow the
layers are. Layers lie one after another in the same buffer, the inputs first, and on the way back
errors take the place of values. A ReLU unit that is 0 on all those rows adds nothing to any sum, so
it is left out. In a trained network that is often a third of a layer.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from leeway.kernels.across_lanes import any_set, dots, transpose_square
from leeway.kernels.arithmetic import draw_key, random_ticks
from leeway.kernels.cpu import inline, kernel, spread
from leeway.kernels.products import (
    HALF,
    add_row_products,
    add_row_sums,
    aligned_zeros,
    four_of,
    four_products,
)
from leeway.kernels.vectors import (
    LANES,
    REGISTER,
    as_floats,
    counting,
    gated,
    load_like,
    store,
    tanh,
    zeros,
)
from leeway.training.state import EPSILON, Problem, Runs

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


class _Pass(NamedTuple):
    """Space for taking one vector's worth of rows through a network and back."""

    widths: np.ndarray
    relu: bool
    zero: Any  # a vector of the width in use
    values: np.ndarray  # (unit, lane)
    wanted: np.ndarray  # (output, lane)
    gradient: np.ndarray
    active: np.ndarray  # (layer, place): the layer's units that are not left out
    counts: np.ndarray  # (layer,) how many those are
    numbers: np.ndarray  # 0, 1, 2 and so on
    turned: np.ndarray


class _Masks(NamedTuple):
    """Which dropout masks these rows get. They outweigh all else, so they are drawn as needed."""

    rate: np.float32
    key: tuple[int, int]
    first_row: int
    batch_size: int


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    losses, network = torch.empty_like(runs.dropout), problem.network
    lesson = _Lesson(
        problem.inputs.numpy(),
        problem.targets.numpy(),
        problem.wiring.numpy(),
        problem.schedule.numpy(),
        problem.batch_size,
        problem.protocol.betas,
        network.classifies,
        problem.learns,
    )
    lanes = HALF if problem.batch_size <= HALF else LANES
    spread(
        _train,
        len(runs),
        *(losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order),
        *(
            lesson,
            np.array(network.widths),
            network.activation == "relu",
            (0,) * (lanes // REGISTER),
        ),
    )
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
    numbers, lanes = np.arange(widths.max()).astype(np.uint32), REGISTER * len(registers)
    net = _Pass(
        widths,
        relu,
        zeros(registers),
        aligned_zeros(widths.sum(), lanes),
        aligned_zeros(widths[-1], lanes),
        aligned_zeros(1, state.shape[2])[0],
        np.zeros((len(widths), 1), np.uint32) + numbers,
        widths.copy(),
        numbers,
        aligned_zeros(min(lanes, -(-lesson.batch_size // REGISTER) * REGISTER), HALF),
    )
    for run in range(first, last):
        own = state[run], rounds[run], dropout[run], mask_keys[run], order[run]
        losses[run] = _round(lesson, net, *own)


@inline
def _round(
    lesson: _Lesson,
    net: _Pass,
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
            part, masks = rows[at : at + lanes], _Masks(dropout, key, at, size)
            _gather(net.values, lesson.inputs, part)
            _forward(net, state[0], masks)
            _gather(net.wanted, lesson.targets, part)
            ends = net.values[-len(net.wanted) :], net.wanted, len(part), len(rows)
            total += share * (
                _cross_entropy(*ends) if lesson.classifies else _squared_error(*ends, net.zero)
            )
            if lesson.learns:
                _backward(net, state[0], masks)
        if lesson.learns:
            _adam(lesson, state, net.gradient, step)
    return total / steps


@inline
def _gather(into: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    squared = table.shape[1] // REGISTER * REGISTER if len(rows) % REGISTER == 0 else 0
    for lane in range(0, len(rows), REGISTER):
        for column in range(0, squared, REGISTER):
            transpose_square(into[column:, lane:], table[:, column:], rows[lane:])
    for column in range(squared, table.shape[1]):
        for lane in range(len(rows)):
            into[np.uintp(column), lane] = table[np.uint32(rows[lane]), np.uintp(column)]


@inline
def _forward(net: _Pass, weights: np.ndarray, masks: _Masks) -> None:
    below, start = 0, 0
    for layer in range(1, len(net.widths)):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        here, biases, hidden = below + inputs, start + outputs * inputs, layer < len(net.widths) - 1
        matrix, bias = weights[start:biases].reshape(outputs, inputs), weights[biases:]
        values, sources, count = (
            net.values[here:],
            net.active[layer - 1, : net.counts[layer - 1]],
            0,
        )
        for at in range(0, outputs, 4):
            units = four_of(net.numbers[:outputs], at)
            sums = four_products(matrix, units, net.values[below:], sources, net.zero)
            for k in range(4):
                if at + k < outputs:
                    value = sums[k] + bias[units[k]]
                    if hidden and net.relu:
                        value = gated(value, value)
                        net.active[layer, np.uintp(count)] = units[k]
                        count += any_set(value)
                        net.counts[layer] = count
                    store(values, (units[k], 0), value)
        if hidden and not net.relu:
            for unit in range(outputs):
                store(values, (unit, 0), tanh(load_like(values, (unit, 0), net.zero)))
        if hidden and masks.rate > 0:
            for unit in net.active[layer, : net.counts[layer]]:
                value = _dropped(
                    load_like(values, (unit, 0), net.zero), masks, here - net.widths[0] + unit
                )
                store(values, (unit, 0), value)
        below, start = here, biases + outputs


@inline
def _dropped(vector: Any, masks: _Masks, hidden_unit: int) -> Any:
    position = counting(vector) + (hidden_unit * masks.batch_size + masks.first_row)
    ticks = as_floats(random_ticks(masks.key[0], masks.key[1], position))
    kept = ticks - (np.ceil(masks.rate * f32(2**24)) - f32(1))
    return gated(vector * (f32(1) / (f32(1) - masks.rate)), kept)


@inline
def _squared_error(
    outputs: np.ndarray, targets: np.ndarray, lanes: int, rows: int, zero: Any
) -> float:
    """These lanes' part of the batch's loss. Its gradient replaces the outputs."""
    real, share = f32(lanes) - as_floats(counting(zero)), 1 / (rows * len(outputs))
    squares = zero
    for unit in range(len(outputs)):
        error = gated(
            load_like(outputs, (unit, 0), zero) - load_like(targets, (unit, 0), zero), real
        )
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
def _backward(net: _Pass, weights: np.ndarray, masks: _Masks) -> None:
    """Add to the gradient, from the errors of the output units."""
    here, end = len(net.values) - net.widths[-1], len(weights)
    for layer in range(len(net.widths) - 1, 0, -1):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        below, biases = here - inputs, end - outputs
        start = biases - outputs * inputs
        values, errors = net.values[below:here], net.values[here : here + outputs]
        units = net.active[layer, : net.counts[layer]]
        slopes = net.gradient[start:biases].reshape(outputs, inputs)
        add_row_products(slopes, errors, units, values, net.numbers, net.turned, net.zero)
        add_row_sums(net.gradient[biases:end], errors, units, net.zero)

        matrix = weights[start:biases].reshape(outputs, inputs).T
        sources = net.active[layer - 1, : net.counts[layer - 1] if layer > 1 else 0]
        for at in range(0, len(sources), 4):
            four = four_of(sources, at)
            sums = four_products(matrix, four, errors, units, net.zero)
            if net.relu:  # a dropped unit's value is 0, so its mask need not be drawn again
                for k in range(4):
                    if at + k < len(sources):
                        error = sums[k] * (f32(1) / (f32(1) - masks.rate))
                        store(
                            values,
                            (four[k], 0),
                            gated(error, load_like(values, (four[k], 0), net.zero)),
                        )
            else:
                for k in range(min(4, len(sources) - at)):
                    rate = load_like(values, (four[k], 0), net.zero) * (f32(1) - masks.rate)
                    error = sums[k] * (f32(1) - rate * rate)
                    if masks.rate > 0:
                        error = _dropped(error, masks, below - net.widths[0] + four[k])
                    store(values, (four[k], 0), error)
        here, end = below, start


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
