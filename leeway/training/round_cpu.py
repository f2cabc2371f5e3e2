"""A round of training as one numba kernel.

Values are held as (unit, row), so that one vector covers LANES rows of a batch however narrow the
layers are. Layers lie one after another in the same buffer, the inputs first.
"""

import numpy as np
import torch
from torch import Tensor

from leeway.kernels.arithmetic import draw_key, random_ticks
from leeway.kernels.cpu import inline, kernel, spread, tanh
from leeway.kernels.products import (
    HALF,
    add_row_products,
    add_row_sums,
    aligned_zeros,
    multiply,
    squared_length,
)
from leeway.kernels.vectors import LANES
from leeway.training.state import EPSILON, Problem, Runs

f32 = np.float32


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    losses = torch.empty_like(runs.dropout)
    network = problem.network
    spread(
        _train,
        len(runs),
        *(losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order),
        *(problem.inputs, problem.targets, problem.wiring, problem.schedule),
        *(np.array(network.widths), network.activation == "relu", network.classifies),
        *(problem.batch_size, problem.protocol.betas, problem.learns),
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
    inputs: np.ndarray,
    targets: np.ndarray,
    wiring: np.ndarray,
    schedule: np.ndarray,
    widths: np.ndarray,
    relu: bool,
    classifies: bool,
    batch_size: int,
    betas: tuple[float, float],
    learns: bool,
) -> None:
    units = widths.sum() + 3  # add_row_products reads three rows past the end
    scratch = aligned_zeros(3, units, LANES)
    values, slopes, errors = scratch[0], scratch[1], scratch[2]
    turned = aligned_zeros(1, LANES, HALF)[0]
    output = units - 3 - widths[-1]
    gradient = np.zeros(state.shape[2], f32)
    steps = -(-len(inputs) // batch_size)
    for run in range(first, last):
        weights, total = state[run, 0], 0.0
        for batch in range(steps):
            rows = order[run, batch * batch_size : (batch + 1) * batch_size]
            step = rounds[run] * steps + batch
            key = draw_key(mask_keys[run, 0], mask_keys[run, 1], step)
            size = 1 if learns else len(rows) * steps / len(inputs)
            for at in range(0, len(rows), LANES):
                part = rows[at : at + LANES]
                _gather(values, inputs, part)
                _forward(values, slopes, weights, widths, relu, dropout[run], key, at, batch_size)
                _gather(errors[output:], targets, part)
                ends = errors[output:-3], values[output:-3], len(part), len(rows)
                total += size * (_cross_entropy(*ends) if classifies else _squared_error(*ends))
                if learns:
                    _backward(gradient, errors, values, slopes, weights, widths, output, turned)
            if learns:
                _adam(state[run], gradient, wiring, schedule[min(step, len(schedule) - 1)], betas)
        losses[run] = total / steps


@inline
def _gather(into: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    for column in range(table.shape[1]):
        for lane in range(len(rows)):
            into[column, lane] = table[np.uint32(rows[lane]), column]


@inline
def _forward(
    values: np.ndarray,
    slopes: np.ndarray,
    weights: np.ndarray,
    widths: np.ndarray,
    relu: bool,
    dropout: np.float32,
    key: tuple[int, int],
    first_row: int,
    batch_size: int,
) -> None:
    """Fill in each unit's value, and its slope against the unit's summed input."""
    below, at = 0, 0
    for layer in range(len(widths) - 1):
        inputs, outputs = widths[layer], widths[layer + 1]
        here, biases = below + inputs, at + outputs * inputs
        multiply(values[here:], weights[at:biases].reshape(outputs, inputs), values[below:here])
        for unit in range(outputs):
            value, slope, bias = values[here + unit], slopes[here + unit], weights[biases + unit]
            if layer == len(widths) - 2:
                for lane in range(LANES):
                    value[lane] += bias
            else:
                _activate(value, slope, bias, relu)
                if dropout > 0:
                    position = (here + unit - widths[0]) * batch_size + first_row
                    _drop(value, slope, dropout, key, position)
        below, at = here, biases + outputs


@inline
def _activate(value: np.ndarray, slope: np.ndarray, bias: np.float32, relu: bool) -> None:
    if relu:
        for lane in range(LANES):
            total = value[lane] + bias
            value[lane] = f32(0) if total <= 0 else total
            slope[lane] = f32(0) if total <= 0 else f32(1)
    else:
        for lane in range(LANES):
            rate = tanh(value[lane] + bias)
            value[lane], slope[lane] = rate, f32(1) - rate * rate


@inline
def _drop(
    value: np.ndarray, slope: np.ndarray, dropout: np.float32, key: tuple[int, int], position: int
) -> None:
    # Drawn here because a round's masks outweigh everything else that the kernel reads.
    threshold, kept = dropout * f32(2**24), f32(1) / (f32(1) - dropout)
    for lane in range(LANES):
        ticks = np.int32(random_ticks(key[0], key[1], position + lane))
        factor = kept if f32(ticks) >= threshold else f32(0)
        value[lane] *= factor
        slope[lane] *= factor


@inline
def _squared_error(targets: np.ndarray, outputs: np.ndarray, lanes: int, rows: int) -> float:
    """These lanes' part of the batch's loss. Its gradient replaces the targets."""
    total, share = f32(0), 1 / (rows * len(outputs))
    for unit in range(len(outputs)):
        for lane in range(LANES):
            error = outputs[unit, lane] - targets[unit, lane]
            targets[unit, lane] = error if lane < lanes else f32(0)
        total += squared_length(targets, unit)
        for lane in range(LANES):
            targets[unit, lane] *= f32(2 * share)
    return float(total * share)


@inline
def _cross_entropy(targets: np.ndarray, logits: np.ndarray, lanes: int, rows: int) -> float:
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
            targets[unit, lane] = (logits[unit, lane] / mass - targets[unit, lane]) / f32(rows)
    targets[:, lanes:] = 0
    return total / rows


@inline
def _backward(
    gradient: np.ndarray,
    errors: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    weights: np.ndarray,
    widths: np.ndarray,
    here: int,
    turned: np.ndarray,
) -> None:
    """Add to the gradient, from the errors of the output units, which start at row `here`."""
    end = len(weights)
    for layer in range(len(widths) - 2, -1, -1):
        inputs, outputs = widths[layer], widths[layer + 1]
        below, biases = here - inputs, end - outputs
        at = biases - outputs * inputs
        add_row_products(
            gradient[at:biases].reshape(outputs, inputs), errors[here:], values[below:], turned
        )
        add_row_sums(gradient[biases:end], errors[here:])
        if layer > 0:
            multiply(errors[below:], weights[at:biases].reshape(outputs, inputs).T, errors[here:])
            for unit in range(below, here):
                error, slope = errors[unit], slopes[unit]
                for lane in range(LANES):
                    error[lane] *= slope[lane]
        here, end = below, at


@inline
def _adam(
    state: np.ndarray,
    gradient: np.ndarray,
    wiring: np.ndarray,
    schedule: np.ndarray,
    betas: tuple[float, float],
) -> None:
    """Take a step, and clear the gradient for the next."""
    weights, means, squares = state[0], state[1], state[2]
    rate, correction = schedule[0], schedule[1]
    for index in range(len(weights)):
        slope, gradient[index] = gradient[index] * wiring[index], 0
        mean = f32(betas[0]) * means[index] + f32(1 - betas[0]) * slope
        square = f32(betas[1]) * squares[index] + f32(1 - betas[1]) * slope * slope
        weights[index] -= rate * mean / (np.sqrt(square) * correction + f32(EPSILON))
        means[index], squares[index] = mean, square
