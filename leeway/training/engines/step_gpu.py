"""The parts of a training step that both Triton kernels take, on (row, unit) tiles."""

import triton
import triton.language as tl

from leeway.compute.kernels.gpu import constant, random_ticks, tanh
from leeway.training.engines.problem import EPSILON

_EPSILON = constant(EPSILON)


@triton.jit
def product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    if a.shape[0] >= 16 and a.shape[1] >= 16 and b.shape[1] >= 16:
        result = tl.dot(a, b, input_precision="tf32x3")
    elif a.shape[0] >= 16 and b.shape[1] >= 16:
        # Triton would turn the form below into a product of plain TF32, which loses 13 bits.
        result = tl.sum(a[:, None, :] * tl.trans(b)[None, :, :], 2)
    else:
        result = tl.sum(a[:, :, None] * b[None, :, :], 1)
    return result


@triton.jit
def mask_places(
    row: tl.tensor, unit: tl.tensor, LAYER: tl.constexpr, WIDTHS: tl.constexpr, BATCH: tl.constexpr
) -> tl.tensor:
    """Where units of hidden layer LAYER, counted from 1, lie in a step's draw of masks."""
    for below in tl.static_range(1, LAYER):
        unit += WIDTHS[below]
    return (unit * BATCH + row).to(tl.uint32)


@triton.jit
def activated(
    total: tl.tensor, dropout: tl.tensor, key: tl.tuple, places: tl.tensor, RELU: tl.constexpr
) -> tl.tensor:
    value = tl.where(total <= 0, 0.0, total) if RELU else tanh(total)
    return _dropped(value, dropout, key, places)


@triton.jit
def sloped(
    error: tl.tensor,
    value: tl.tensor,
    dropout: tl.tensor,
    key: tl.tuple,
    places: tl.tensor,
    RELU: tl.constexpr,
) -> tl.tensor:
    """From the error of a unit's value to that of its summed input."""
    if RELU:  # a dropped unit's value is 0, so the mask need not be drawn again
        error = tl.where(value <= 0, 0.0, error * (1 / (1 - dropout)))
    else:
        rate = value * (1 - dropout)
        error = _dropped(error * (1 - rate * rate), dropout, key, places)
    return error


@triton.jit
def _dropped(tile: tl.tensor, dropout: tl.tensor, key: tl.tuple, places: tl.tensor) -> tl.tensor:
    if dropout > 0:
        ticks = random_ticks(key[0], key[1], places)
        tile *= tl.where(ticks.to(tl.float32) >= dropout * 2**24, 1 / (1 - dropout), 0.0)
    return tile


@triton.jit
def loss_and_error(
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
def adam(
    weight: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    gradient: tl.tensor,
    factors: tl.tuple,
    BETAS: tl.constexpr,
) -> tl.tuple:
    """`factors` is a row of the schedule."""
    mean = BETAS[0] * mean + (1 - BETAS[0]) * gradient
    square = BETAS[1] * square + (1 - BETAS[1]) * gradient * gradient
    return weight - factors[0] * mean / (tl.sqrt(square) * factors[1] + _EPSILON), mean, square


@triton.jit
def adam_factors(schedule: tl.tensor, step: tl.tensor, SETTLED: tl.constexpr) -> tl.tuple:
    row = schedule + 2 * tl.minimum(step, SETTLED)
    return tl.load(row), tl.load(row + 1)
