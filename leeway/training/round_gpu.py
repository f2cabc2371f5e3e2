"""A round of training as one Triton kernel: a program holds a run's state for the whole round.

Layers travel as tuples of tiles, (matrix, bias, matrix, bias, ...), with each matrix transposed to
(input, output) and padded with zeros to powers of two. Padding gets no gradient, so it stays zero.
"""

from itertools import pairwise

import torch
import triton
import triton.language as tl
from torch import Tensor

from leeway.kernels.gpu import constant, draw_key, load_key, random_ticks, tanh
from leeway.streams import shuffles
from leeway.training.state import EPSILON, Problem, Runs

_EPSILON = constant(EPSILON)


def fits(problem: Problem) -> bool:
    """Whether one program can hold a run. GPUs differ in their shared memory, so it is tried."""
    tiles = _tiles(problem)
    small_batch = problem.batch_size <= 128 and problem.batch_size * sum(tiles) <= 64 * 320
    if max(tiles) > 128 or not small_batch or _padded_size(problem) > 20_000:
        return False
    runs = problem.first_runs([0])
    try:
        train_round(problem, runs, shuffles(runs.order_keys, runs.rounds, len(problem.inputs)))
    except triton.OutOfResources:
        return False
    return True


def train_round(problem: Problem, runs: Runs, order: Tensor) -> Tensor:
    losses = torch.empty_like(runs.dropout)
    network, size = problem.network, _padded_size(problem)
    _train[(len(runs),)](
        *(losses, runs.state, runs.rounds, runs.dropout, runs.mask_keys, order),
        *(problem.inputs, problem.targets, problem.wiring, problem.schedule),
        SETTLED=len(problem.schedule) - 1,
        WIDTHS=tuple(map(constant, network.widths)),
        TILES=tuple(map(constant, _tiles(problem))),
        SIZE=network.size,
        RELU=network.activation == "relu",
        MESH=network.mesh,
        CLASSIFIES=network.classifies,
        LEARNS=problem.learns,
        ROWS=len(problem.inputs),
        STEPS=problem.steps,
        BATCH=problem.batch_size,
        BATCH_TILE=triton.next_power_of_2(problem.batch_size),
        BETAS=tuple(map(constant, problem.protocol.betas)),
        num_warps=1 if size <= 256 else 4 if size <= 8192 else 8,
        num_stages=1,
    )
    return losses


def _tiles(problem: Problem) -> tuple[int, ...]:
    return tuple(triton.next_power_of_2(width) for width in problem.network.widths)


def _padded_size(problem: Problem) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(_tiles(problem)))


@triton.jit
def _train(
    losses: tl.tensor,
    state: tl.tensor,
    rounds: tl.tensor,
    dropouts: tl.tensor,
    mask_keys: tl.tensor,
    order: tl.tensor,
    inputs: tl.tensor,
    targets: tl.tensor,
    wiring: tl.tensor,
    schedule: tl.tensor,
    SETTLED: tl.constexpr,
    WIDTHS: tl.constexpr,
    TILES: tl.constexpr,
    SIZE: tl.constexpr,
    RELU: tl.constexpr,
    MESH: tl.constexpr,
    CLASSIFIES: tl.constexpr,
    LEARNS: tl.constexpr,
    ROWS: tl.constexpr,
    STEPS: tl.constexpr,
    BATCH: tl.constexpr,
    BATCH_TILE: tl.constexpr,
    BETAS: tl.constexpr,
) -> None:
    DEPTH: tl.constexpr = len(WIDTHS) - 1
    run = tl.program_id(0).to(tl.int64)
    state += run * 3 * SIZE
    places = _places(WIDTHS, TILES)
    weights = _load(state, places)
    means, squares = _load(state + SIZE, places), _load(state + 2 * SIZE, places)
    dropout, first_step = tl.load(dropouts + run), tl.load(rounds + run) * STEPS
    key0, key1 = load_key(mask_keys, run)

    lane = tl.arange(0, BATCH_TILE)[:, None]
    total = tl.zeros((BATCH_TILE, TILES[DEPTH]), tl.float32)
    for batch in range(STEPS):
        step, count = first_step + batch, tl.minimum(BATCH, ROWS - batch * BATCH)
        rows = tl.load(order + run * ROWS + batch * BATCH + lane, lane < count, 0)
        x = _gather(inputs, rows, WIDTHS[0], TILES[0])
        key = draw_key(key0, key1, step.to(tl.uint32))
        values, output = _forward(weights, x, dropout, key, WIDTHS, RELU, BATCH)

        y = _gather(targets, rows, WIDTHS[DEPTH], TILES[DEPTH])
        loss, error = _loss(output, y, WIDTHS[DEPTH], CLASSIFIES)
        share = 1.0 / count
        total += tl.where(lane < count, (share if LEARNS else STEPS / ROWS) * loss, 0.0)
        if LEARNS:
            error = tl.where(lane < count, share * error, 0.0)
            gradients = _backward(weights, values, error, dropout, key, WIDTHS, RELU, BATCH)
            if MESH:
                gradients = _wired(gradients, _load(wiring, places))
            factors = schedule + 2 * tl.minimum(step, SETTLED)
            weights, means, squares = _adam(weights, means, squares, gradients, factors, BETAS)

    if LEARNS:
        _store(state, places, weights)
        _store(state + SIZE, places, means)
        _store(state + 2 * SIZE, places, squares)
    tl.store(losses + run, tl.sum(total) / STEPS)


@triton.jit
def _places(WIDTHS: tl.constexpr, TILES: tl.constexpr) -> tl.tuple:
    """Where each entry of each tile lies in a vector of weights; -1 for padding."""
    places, start = (), 0
    for layer in tl.static_range(len(WIDTHS) - 1):
        source = tl.arange(0, TILES[layer])[:, None]
        unit = tl.arange(0, TILES[layer + 1])[None, :]
        real = unit < WIDTHS[layer + 1]
        matrix = start + unit * WIDTHS[layer] + source
        bias = start + WIDTHS[layer] * WIDTHS[layer + 1] + unit
        places += (tl.where(real & (source < WIDTHS[layer]), matrix, -1), tl.where(real, bias, -1))
        start += (WIDTHS[layer] + 1) * WIDTHS[layer + 1]
    return places


@triton.jit
def _load(vector: tl.tensor, places: tl.tuple) -> tl.tuple:
    tiles = ()
    for k in tl.static_range(len(places)):
        tiles += (tl.load(vector + places[k], places[k] >= 0, 0.0),)
    return tiles


@triton.jit
def _store(vector: tl.tensor, places: tl.tuple, tiles: tl.tuple) -> None:
    for k in tl.static_range(len(places)):
        tl.store(vector + places[k], tiles[k], places[k] >= 0)


@triton.jit
def _gather(
    table: tl.tensor, rows: tl.tensor, WIDTH: tl.constexpr, TILE: tl.constexpr
) -> tl.tensor:
    column = tl.arange(0, TILE)[None, :]
    return tl.load(table + rows * WIDTH + column, column < WIDTH, 0.0)


@triton.jit
def _product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    if a.shape[0] >= 16 and a.shape[1] >= 16 and b.shape[1] >= 16:
        product = tl.dot(a, b, input_precision="tf32x3")
    elif a.shape[0] >= 16 and b.shape[1] >= 16:
        # Triton would turn the form below into a product of plain TF32, which loses 13 bits.
        product = tl.sum(a[:, None, :] * tl.trans(b)[None, :, :], 2)
    else:
        product = tl.sum(a[:, :, None] * b[None, :, :], 1)
    return product


@triton.jit
def _drop(
    tile: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    LAYER: tl.constexpr,
    WIDTHS: tl.constexpr,
    BATCH: tl.constexpr,
) -> tl.tensor:
    """A (row, unit) tile of hidden layer LAYER, counted from 1, times its dropout factors."""
    if dropout > 0:
        unit = tl.arange(0, tile.shape[1])[None, :]
        for below in tl.static_range(1, LAYER):
            unit += WIDTHS[below]
        position = unit * BATCH + tl.arange(0, tile.shape[0])[:, None]
        ticks = random_ticks(key[0], key[1], position.to(tl.uint32))
        tile *= tl.where(ticks.to(tl.float32) >= dropout * 2**24, 1 / (1 - dropout), 0.0)
    return tile


@triton.jit
def _forward(
    weights: tl.tuple,
    x: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    WIDTHS: tl.constexpr,
    RELU: tl.constexpr,
    BATCH: tl.constexpr,
) -> tl.tuple:
    """What each layer reads, and the output."""
    LAST: tl.constexpr = len(WIDTHS) - 2
    values = (x,)
    for layer in tl.static_range(LAST):
        total = _product(values[layer], weights[2 * layer]) + weights[2 * layer + 1]
        value = tl.where(total <= 0, 0.0, total) if RELU else tanh(total)
        values += (_drop(value, dropout, key, layer + 1, WIDTHS, BATCH),)
    return values, _product(values[LAST], weights[2 * LAST]) + weights[2 * LAST + 1]


@triton.jit
def _loss(
    output: tl.tensor, y: tl.tensor, WIDTH: tl.constexpr, CLASSIFIES: tl.constexpr
) -> tl.tuple:
    """Each output's part of its row's loss, and the gradient of that loss."""
    if CLASSIFIES:
        real = tl.arange(0, output.shape[1])[None, :] < WIDTH
        logits = tl.where(real, output, -float("inf"))
        logits -= tl.max(logits, 1)[:, None]
        logits -= tl.log(tl.sum(tl.exp(logits), 1))[:, None]
        loss, error = -y * tl.where(real, logits, 0.0), tl.exp(logits) - y
    else:
        loss, error = (output - y) * (output - y) * (1 / WIDTH), (output - y) * (2 / WIDTH)
    return loss, error


@triton.jit
def _backward(
    weights: tl.tuple,
    values: tl.tuple,
    error: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    WIDTHS: tl.constexpr,
    RELU: tl.constexpr,
    BATCH: tl.constexpr,
) -> tl.tuple:
    errors, gradients = (error,), ()
    for layer in tl.static_range(len(values) - 1, -1, -1):
        value = values[layer]
        gradients = (
            _product(tl.trans(value), errors[0]),
            tl.sum(errors[0], 0)[None, :],
        ) + gradients
        if layer > 0:
            back = _product(errors[0], tl.trans(weights[2 * layer]))
            if RELU:  # a dropped unit's value is 0, so the mask need not be drawn again
                back = tl.where(value <= 0, 0.0, back * (1 / (1 - dropout)))
            else:
                rate = value * (1 - dropout)
                back = _drop(back * (1 - rate * rate), dropout, key, layer, WIDTHS, BATCH)
            errors = (back,) + errors
    return gradients


@triton.jit
def _wired(gradients: tl.tuple, wiring: tl.tuple) -> tl.tuple:
    kept = ()
    for k in tl.static_range(len(gradients)):
        kept += (gradients[k] * wiring[k],)
    return kept


@triton.jit
def _adam(
    weights: tl.tuple,
    means: tl.tuple,
    squares: tl.tuple,
    gradients: tl.tuple,
    factors: tl.tensor,
    BETAS: tl.constexpr,
) -> tl.tuple:
    rate, correction = tl.load(factors), tl.load(factors + 1)
    new_weights, new_means, new_squares = (), (), ()
    for k in tl.static_range(len(weights)):
        mean = BETAS[0] * means[k] + (1 - BETAS[0]) * gradients[k]
        square = BETAS[1] * squares[k] + (1 - BETAS[1]) * gradients[k] * gradients[k]
        new_weights += (weights[k] - rate * mean / (tl.sqrt(square) * correction + _EPSILON),)
        new_means += (mean,)
        new_squares += (square,)
    return new_weights, new_means, new_squares
