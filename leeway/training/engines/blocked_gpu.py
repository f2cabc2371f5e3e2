"""The Triton kernel for networks that registers cannot hold. It works on blocks of matrices.

Weights, Adam's state and a batch's (row, unit) values and errors stay in memory, where the caches
keep them. A barrier parts every write from the reads of it, which other threads may make.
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
def train_blocked(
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
    scratch: tl.tensor,
    row_count: tl.tensor,
    steps: tl.tensor,
    SETTLED: tl.constexpr,
    WIDTHS: tl.constexpr,
    SIZE: tl.constexpr,
    RELU: tl.constexpr,
    MESH: tl.constexpr,
    CLASSIFIES: tl.constexpr,
    LEARNS: tl.constexpr,
    BATCH: tl.constexpr,
    BETAS: tl.constexpr,
) -> None:
    DEPTH: tl.constexpr = len(WIDTHS) - 1
    run = tl.program_id(0).to(tl.int64)
    state += run * 3 * SIZE
    values, errors, starts = _layout(scratch, run, WIDTHS, BATCH)
    dropout, first_step = tl.load(dropouts + run), tl.load(rounds + run) * steps
    key0, key1 = load_key(mask_keys, run)

    total = 0.0
    for batch in range(steps):
        step, count = first_step + batch, tl.minimum(BATCH, row_count - batch * BATCH)
        rows, key = (
            order + run * row_count + batch * BATCH,
            draw_key(key0, key1, step.to(tl.uint32)),
        )
        _gather(values[0], inputs, rows, count, WIDTHS[0], BATCH)
        for layer in tl.static_range(DEPTH):
            _forward(values, state + starts[layer], dropout, key, layer, WIDTHS, RELU, BATCH)
        loss = _judge(
            errors[DEPTH], values[DEPTH], targets, rows, count, WIDTHS[DEPTH], BATCH, CLASSIFIES
        )
        total += loss * (1.0 / count if LEARNS else steps / row_count)
        if LEARNS:
            factors = adam_factors(schedule, step, SETTLED)
            for layer in tl.static_range(DEPTH - 1, -1, -1):
                weights, wired = state + starts[layer], wiring + starts[layer]
                if layer > 0:
                    _backward(errors, values, weights, dropout, key, layer, WIDTHS, RELU, BATCH)
                _learn(
                    weights,
                    wired,
                    errors[layer + 1],
                    values[layer],
                    factors,
                    WIDTHS[layer],
                    WIDTHS[layer + 1],
                    BATCH,
                    SIZE,
                    MESH,
                    BETAS,
                )
            tl.debug_barrier()
    tl.store(losses + run, total / steps)


@triton.jit
def _layout(
    scratch: tl.tensor, run: tl.tensor, WIDTHS: tl.constexpr, BATCH: tl.constexpr
) -> tl.tuple:
    """Where each layer's values and errors lie, and where its weights start."""
    units = 0
    for layer in tl.static_range(len(WIDTHS)):
        units += WIDTHS[layer]
    values, starts = (scratch + run * 2 * BATCH * units,), (0,)
    for layer in tl.static_range(len(WIDTHS) - 1):
        values += (values[layer] + BATCH * WIDTHS[layer],)
        starts += (starts[layer] + (WIDTHS[layer] + 1) * WIDTHS[layer + 1],)
    errors = ()
    for layer in tl.static_range(len(WIDTHS)):
        errors += (values[layer] + BATCH * units,)
    return values, errors, starts


@triton.constexpr_function
def _side(length: int) -> int:
    """A block's side, along a dimension of this length. Tensor cores need 16."""
    return min(64, max(16, triton.next_power_of_2(length)))


@triton.jit
def _span(start: tl.tensor, LENGTH: tl.constexpr) -> tl.tensor:
    return start + tl.arange(0, _side(LENGTH))


@triton.jit
def _block(top: tl.tensor, left: tl.tensor, HEIGHT: tl.constexpr, WIDTH: tl.constexpr) -> tl.tuple:
    """The places of a block of a (HEIGHT, WIDTH) matrix, and which of them are inside it."""
    row, column = _span(top, HEIGHT)[:, None], _span(left, WIDTH)[None, :]
    return row * WIDTH + column, (row < HEIGHT) & (column < WIDTH)


@triton.jit
def _read(
    matrix: tl.tensor, top: tl.tensor, left: tl.tensor, HEIGHT: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    at, inside = _block(top, left, HEIGHT, WIDTH)
    return tl.load(matrix + at, inside, 0.0)


@triton.jit
def _gather(
    values: tl.tensor,
    table: tl.tensor,
    rows: tl.tensor,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    BATCH: tl.constexpr,
) -> None:
    for top in range(0, BATCH, _side(BATCH)):
        lane = _span(top, BATCH)[:, None]
        row = tl.load(rows + lane, lane < count, 0).to(tl.int64)
        for left in range(0, WIDTH, _side(WIDTH)):
            at, inside = _block(top, left, BATCH, WIDTH)
            column = _span(left, WIDTH)[None, :]
            tl.store(values + at, tl.load(table + row * WIDTH + column, inside, 0.0), inside)
    tl.debug_barrier()


@triton.jit
def _forward(
    values: tl.tuple,
    weights: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    LAYER: tl.constexpr,
    WIDTHS: tl.constexpr,
    RELU: tl.constexpr,
    BATCH: tl.constexpr,
) -> None:
    """From the values of one layer to those of the next."""
    IN: tl.constexpr = WIDTHS[LAYER]
    OUT: tl.constexpr = WIDTHS[LAYER + 1]
    for top in range(0, BATCH, _side(BATCH)):
        for left in range(0, OUT, _side(OUT)):
            row, unit = _span(top, BATCH)[:, None], _span(left, OUT)[None, :]
            total = tl.zeros((_side(BATCH), _side(OUT)), tl.float32)
            for source in range(0, IN, _side(IN)):
                matrix = tl.trans(_read(weights, left, source, OUT, IN))
                total += product(_read(values[LAYER], top, source, BATCH, IN), matrix)
            total += tl.load(weights + OUT * IN + unit, unit < OUT, 0.0)
            if len(WIDTHS) - 2 > LAYER:
                places = mask_places(row, unit, LAYER + 1, WIDTHS, BATCH)
                total = activated(total, dropout, key, places, RELU)
            at, inside = _block(top, left, BATCH, OUT)
            tl.store(values[LAYER + 1] + at, total, inside)
    tl.debug_barrier()


@triton.jit
def _judge(
    errors: tl.tensor,
    outputs: tl.tensor,
    targets: tl.tensor,
    rows: tl.tensor,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    BATCH: tl.constexpr,
    CLASSIFIES: tl.constexpr,
) -> tl.tensor:
    """Write the outputs' errors, and return the rows' summed loss. Softmax needs whole rows."""
    TILE: tl.constexpr = triton.next_power_of_2(WIDTH)
    HEIGHT: tl.constexpr = min(_side(BATCH), max(1, 4096 // TILE))
    total, column = tl.zeros((HEIGHT, TILE), tl.float32), tl.arange(0, TILE)[None, :]
    for top in range(0, BATCH, HEIGHT):
        lane = top + tl.arange(0, HEIGHT)[:, None]
        row = tl.load(rows + lane, lane < count, 0).to(tl.int64)
        at, inside = lane * WIDTH + column, (lane < BATCH) & (column < WIDTH)
        y = tl.load(targets + row * WIDTH + column, inside, 0.0)
        loss, error = loss_and_error(tl.load(outputs + at, inside, 0.0), y, WIDTH, CLASSIFIES)
        total += tl.where(lane < count, loss, 0.0)
        tl.store(errors + at, tl.where(lane < count, error * (1.0 / count), 0.0), inside)
    tl.debug_barrier()
    return tl.sum(total)


@triton.jit
def _backward(
    errors: tl.tuple,
    values: tl.tuple,
    weights: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    LAYER: tl.constexpr,
    WIDTHS: tl.constexpr,
    RELU: tl.constexpr,
    BATCH: tl.constexpr,
) -> None:
    """From the errors of the next layer to those of this one."""
    IN: tl.constexpr = WIDTHS[LAYER]
    OUT: tl.constexpr = WIDTHS[LAYER + 1]
    for top in range(0, BATCH, _side(BATCH)):
        for left in range(0, IN, _side(IN)):
            error = tl.zeros((_side(BATCH), _side(IN)), tl.float32)
            for unit in range(0, OUT, _side(OUT)):
                above = _read(errors[LAYER + 1], top, unit, BATCH, OUT)
                error += product(above, _read(weights, unit, left, OUT, IN))
            row, source = _span(top, BATCH)[:, None], _span(left, IN)[None, :]
            value = _read(values[LAYER], top, left, BATCH, IN)
            places = mask_places(row, source, LAYER, WIDTHS, BATCH)
            at, inside = _block(top, left, BATCH, IN)
            tl.store(errors[LAYER] + at, sloped(error, value, dropout, key, places, RELU), inside)
    tl.debug_barrier()


@triton.jit
def _learn(
    weights: tl.tensor,
    wiring: tl.tensor,
    errors: tl.tensor,
    values: tl.tensor,
    factors: tl.tuple,
    IN: tl.constexpr,
    OUT: tl.constexpr,
    BATCH: tl.constexpr,
    SIZE: tl.constexpr,
    MESH: tl.constexpr,
    BETAS: tl.constexpr,
) -> None:
    """Take Adam's step on one layer, a block at a time, so that no whole gradient is stored."""
    for top in range(0, OUT, _side(OUT)):
        for left in range(0, IN, _side(IN)):
            gradient = tl.zeros((_side(OUT), _side(IN)), tl.float32)
            for row in range(0, BATCH, _side(BATCH)):
                error = tl.trans(_read(errors, row, top, BATCH, OUT))
                gradient += product(error, _read(values, row, left, BATCH, IN))
            at, inside = _block(top, left, OUT, IN)
            if MESH:
                gradient *= tl.load(wiring + at, inside, 0.0)
            _update(weights + at, inside, gradient, factors, SIZE, BETAS)

        sums, unit = tl.zeros((_side(OUT),), tl.float32), _span(top, OUT)
        for row in range(0, BATCH, _side(BATCH)):
            sums += tl.sum(_read(errors, row, top, BATCH, OUT), 0)
        _update(weights + OUT * IN + unit, unit < OUT, sums, factors, SIZE, BETAS)


@triton.jit
def _update(
    at: tl.tensor,
    inside: tl.tensor,
    gradient: tl.tensor,
    factors: tl.tuple,
    SIZE: tl.constexpr,
    BETAS: tl.constexpr,
) -> None:
    weight, mean = tl.load(at, inside, 0.0), tl.load(at + SIZE, inside, 0.0)
    new = adam(weight, mean, tl.load(at + 2 * SIZE, inside, 0.0), gradient, factors, BETAS)
    tl.debug_barrier()
    for part in tl.static_range(3):
        tl.store(at + part * SIZE, new[part], inside)
