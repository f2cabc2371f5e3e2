"""A stretch of rate-network steps in Triton, on tensor cores, at float32 accuracy.

Rates are bounded, so each factor splits into two float16 parts, and three products recover about
22 bits. A tangent has no bound and takes three TF32 products instead. Small networks stay on the
chip for the whole stretch; the others take one launch a step.
"""

import math
from functools import lru_cache
from operator import index

import torch
import triton
import triton.language as tl
from torch import Tensor

from leeway.compute.kernels.gpu import constant, tanh
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells

_LIFT = constant(1024)  # keeps the low part of a rate clear of float16's subnormals
_MOST_RESIDENT_UNITS = 128


def advance(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    evidence: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    _, trials, units = state.shape
    coupling, high, low, scale = _split(circuit)
    shared = (high, low, scale, circuit.input_weights, cells.gains, cells.noises)
    sizes = {"trials": trials, "UNITS": units, "PADDED": len(high), "DT": circuit.dt}
    if units <= _MOST_RESIDENT_UNITS and tangent is None:
        grid = (len(cells), triton.cdiv(trials, 64))
        _resident[grid](
            state,
            evidence,
            noise,
            *shared,
            **sizes,
            STEPS=len(evidence),
            ROWS=64,
            num_warps=4,
            num_stages=1,
        )
        return

    # The largest tiles that compile for an H100 without spilling registers.
    rows, columns = 128, min(128 if tangent is None else 64, len(high))
    tiles = triton.cdiv(trials, rows) * len(high) // columns
    given: tuple[Tensor, ...] = (state,) if tangent is None else (state, tangent)
    before, after = given, tuple(map(torch.empty_like, given))
    for shown, draw in zip(evidence, noise, strict=True):
        _tiled[tiles, len(cells)](
            *(before, after, coupling, shown, draw, *shared),
            **sizes,
            ROWS=rows,
            COLUMNS=columns,
            DEPTH=min(32, columns),
            num_warps=8,
            num_stages=3,
        )
        before, after = after, before
    if before is not given:
        for destination, result in zip(given, before, strict=True):
            destination.copy_(result)


@lru_cache(1)
def _split(circuit: Circuit) -> tuple[Tensor, Tensor, Tensor, float]:
    """The padded (target, source) coupling, its two float16 parts, and what unscales them."""
    units = len(circuit.coupling)
    padded = min(max(16, triton.next_power_of_2(units)), 128 * triton.cdiv(units, 128))
    coupling = torch.nn.functional.pad(circuit.coupling, (0, padded - units) * 2).contiguous()
    lift = 2.0 ** (14 - math.frexp(coupling.abs().max().item())[1])
    high = (lift * coupling).half()
    return coupling, high, (lift * coupling - high.float()).half(), 1 / (lift * index(_LIFT))


@triton.jit
def _add_drive(total: tl.tensor, rate: tl.tensor, high: tl.tensor, low: tl.tensor) -> tl.tensor:
    top = (_LIFT * rate).to(tl.float16)
    rest = (_LIFT * rate - top.to(tl.float32)).to(tl.float16)
    return tl.dot(top, high, tl.dot(top, low, tl.dot(rest, high, total)))


@triton.jit
def _move(x: tl.tensor, drive: tl.tensor, noise: tl.tensor, DT: tl.constexpr) -> tl.tensor:
    return x + DT * (drive - x) + (2 * DT) ** 0.5 * noise


@triton.jit
def _resident(
    state: tl.tensor,
    evidence: tl.tensor,
    noise: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    scale: tl.tensor,
    input_weights: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    trials: tl.tensor,
    UNITS: tl.constexpr,
    PADDED: tl.constexpr,
    DT: tl.constexpr,
    STEPS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    cell = tl.program_id(0).to(tl.int64)
    trial = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    unit = tl.arange(0, PADDED)[None, :]
    at, real = trial * UNITS + unit, (trial < trials) & (unit < UNITS)
    square = unit * PADDED + tl.arange(0, PADDED)[:, None]
    high, low = tl.load(highs + square), tl.load(lows + square)
    gain, size = scale * tl.load(gains + cell), tl.load(noises + cell)
    weights = tl.load(input_weights + unit, unit < UNITS, 0.0)

    state += cell * trials * UNITS
    x = tl.load(state + at, real, 0.0)
    for step in range(STEPS):
        shown = tl.load(evidence + step * trials + trial, trial < trials, 0.0)
        draw = tl.load(noise + step * trials * UNITS + at, real, 0.0)
        received = _add_drive(tl.zeros_like(x), tanh(x), high, low)
        x = _move(x, gain * received + shown * weights, size * draw, DT)
    tl.store(state + at, x, real)


@triton.jit
def _tiled(
    before: tl.tuple,
    after: tl.tuple,
    coupling: tl.tensor,
    evidence: tl.tensor,
    noise: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    scale: tl.tensor,
    input_weights: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    trials: tl.tensor,
    UNITS: tl.constexpr,
    PADDED: tl.constexpr,
    DT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One step of one tile. `before` and `after` hold the state, and perhaps the tangent."""
    cell = tl.program_id(1).to(tl.int64)
    trial = tl.program_id(0) // (PADDED // COLUMNS) * ROWS + tl.arange(0, ROWS)[:, None]
    unit = tl.program_id(0) % (PADDED // COLUMNS) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    base = cell * trials * UNITS

    received = tl.zeros((ROWS, COLUMNS), tl.float32)
    received_tangent = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, UNITS, DEPTH):
        source = start + tl.arange(0, DEPTH)
        sending = trial * UNITS + source[None, :]
        sends = (trial < trials) & (source[None, :] < UNITS)
        square = unit * PADDED + source[:, None]
        rate = tanh(tl.load(before[0] + base + sending, sends, 0.0))
        received = _add_drive(received, rate, tl.load(highs + square), tl.load(lows + square))
        if len(before) == 2:
            sent = (1 - rate * rate) * tl.load(before[1] + base + sending, sends, 0.0)
            received_tangent = tl.dot(
                sent, tl.load(coupling + square), received_tangent, input_precision="tf32x3"
            )

    at, real = trial * UNITS + unit, (trial < trials) & (unit < UNITS)
    gain = tl.load(gains + cell)
    shown = tl.load(evidence + trial, trial < trials, 0.0)
    drive = scale * gain * received + shown * tl.load(input_weights + unit, unit < UNITS, 0.0)
    draw = tl.load(noises + cell) * tl.load(noise + at, real, 0.0)
    x = tl.load(before[0] + base + at, real, 0.0)
    tl.store(after[0] + base + at, _move(x, drive, draw, DT), real)
    if len(before) == 2:
        tangent = tl.load(before[1] + base + at, real, 0.0)
        tl.store(after[1] + base + at, _move(tangent, gain * received_tangent, 0.0, DT), real)
