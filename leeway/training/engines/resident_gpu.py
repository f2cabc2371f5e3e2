"""The Triton kernel for small networks: one warp holds a run's state in registers for a round.

Layers travel as tuples of tiles, (matrix, bias, matrix, bias, ...), with each matrix transposed to
(input, output) and padded with zeros to powers of two. Padding gets no gradient, so it stays zero.
"""

import triton
import triton.language as tl

from leeway.compute.kernels.gpu import draw_key, load_key
from leeway.training.engines.step_gpu import (
    activated,
    adam,
    adam_factors,
    loss_and_error,
    mask_places,
    product,
    sloped,
)


@triton.jit(do_not_specialize=["row_count", "steps"])
def train_resident(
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
    row_count: tl.tensor,
    steps: tl.tensor,
    SETTLED: tl.constexpr,
    WIDTHS: tl.constexpr,
    TILES: tl.constexpr,
    SIZE: tl.constexpr,
    RELU: tl.constexpr,
    MESH: tl.constexpr,
    CLASSIFIES: tl.constexpr,
    LEARNS: tl.constexpr,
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
    dropout, first_step = tl.load(dropouts + run), tl.load(rounds + run) * steps
    key0, key1 = load_key(mask_keys, run)

    lane = tl.arange(0, BATCH_TILE)[:, None]
    total = tl.zeros((BATCH_TILE, TILES[DEPTH]), tl.float32)
    for batch in range(steps):
        step, count = first_step + batch, tl.minimum(BATCH, row_count - batch * BATCH)
        rows = tl.load(order + run * row_count + batch * BATCH + lane, lane < count, 0)
        x = _gather(inputs, rows, WIDTHS[0], TILES[0])
        key = draw_key(key0, key1, step.to(tl.uint32))
        values, output = _forward(weights, x, dropout, key, WIDTHS, RELU, BATCH)

        y = _gather(targets, rows, WIDTHS[DEPTH], TILES[DEPTH])
        loss, error = loss_and_error(output, y, WIDTHS[DEPTH], CLASSIFIES)
        share = 1.0 / count
        total += tl.where(lane < count, (share if LEARNS else steps / row_count) * loss, 0.0)
        if LEARNS:
            error = tl.where(lane < count, share * error, 0.0)
            gradients = _backward(weights, values, error, dropout, key, WIDTHS, RELU, BATCH)
            if MESH:
                gradients = _wired(gradients, _load(wiring, places))
            factors = adam_factors(schedule, step, SETTLED)
            weights, means, squares = _adam(weights, means, squares, gradients, factors, BETAS)

    if LEARNS:
        _store(state, places, weights)
        _store(state + SIZE, places, means)
        _store(state + 2 * SIZE, places, squares)
    tl.store(losses + run, tl.sum(total) / steps)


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
def _mask_places(
    tile: tl.tensor, LAYER: tl.constexpr, WIDTHS: tl.constexpr, BATCH: tl.constexpr
) -> tl.tensor:
    row, unit = tl.arange(0, tile.shape[0])[:, None], tl.arange(0, tile.shape[1])[None, :]
    return mask_places(row, unit, LAYER, WIDTHS, BATCH)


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
        total = product(values[layer], weights[2 * layer]) + weights[2 * layer + 1]
        places = _mask_places(total, layer + 1, WIDTHS, BATCH)
        values += (activated(total, dropout, key, places, RELU),)
    return values, product(values[LAST], weights[2 * LAST]) + weights[2 * LAST + 1]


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
            product(tl.trans(value), errors[0]),
            tl.sum(errors[0], 0)[None, :],
        ) + gradients
        if layer > 0:
            back = product(errors[0], tl.trans(weights[2 * layer]))
            places = _mask_places(value, layer, WIDTHS, BATCH)
            errors = (sloped(back, value, dropout, key, places, RELU),) + errors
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
    factors: tl.tuple,
    BETAS: tl.constexpr,
) -> tl.tuple:
    new_weights, new_means, new_squares = (), (), ()
    for k in tl.static_range(len(weights)):
        weight, mean, square = adam(weights[k], means[k], squares[k], gradients[k], factors, BETAS)
        new_weights += (weight,)
        new_means += (mean,)
        new_squares += (square,)
    return new_weights, new_means, new_squares
