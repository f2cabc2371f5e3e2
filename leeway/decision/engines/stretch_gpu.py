"""A stretch of rate-network steps in Triton, on tensor cores, at float32 accuracy.

Rates are bounded, so each factor splits into two float16 parts, and three products recover about
22 bits. A tangent has no bound and takes three TF32 products instead. Small networks stay on the
chip for the whole stretch. Middling ones pass through memory at each step, but a program has whole
trials and so needs no other. The largest spread a trial over programs, and take a launch a step.
"""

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
_MOST_UNITS_A_PROGRAM = 256
_VARYING = ["inputs", "gains", "noises", "trials", "circuits", "streams", "first", "last"]


def advance(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    _, trials, units = state.shape
    if noise.data_ptr() % 16:  # Triton would compile another variant, with narrower loads
        noise = noise.clone()
    coupling, high, low, scales = _split(circuit)
    steps, padded = len(inputs), high.shape[-1]
    shared = (inputs, noise, high, low, scales, circuit.input_weights, cells.gains, cells.noises)
    sizes = {
        "trials": trials,
        # Each of these two is 1, or else there is one for each cell.
        "circuits": scales.numel(),
        "streams": 1 if noise.ndim == 3 else len(cells),
        "UNITS": units,
        "PADDED": padded,
        "CHANNELS": inputs.shape[-1],
        "DT": circuit.dt,
    }
    if units <= _MOST_RESIDENT_UNITS and tangent is None:
        grid = (len(cells), triton.cdiv(trials, 64))
        _resident[grid](state, *shared, **sizes, last=steps, ROWS=64, num_warps=4, num_stages=1)
        return

    # The largest tiles that compile for an H100 and spill next to no registers.
    rows, columns = 128, min(128 if tangent is None else 64, padded)
    span, at_once = (padded, steps) if units <= _MOST_UNITS_A_PROGRAM else (columns, 1)
    given: tuple[Tensor, ...] = (state,) if tangent is None else (state, tangent)
    spare = tuple(map(torch.empty_like, given))
    for first in range(0, steps, at_once):
        _tiled[triton.cdiv(trials, rows) * padded // span, len(cells)](
            *((spare, given) if first % 2 else (given, spare)),
            *(coupling, *shared),
            **sizes,
            first=first,
            last=first + at_once,
            ROWS=rows,
            SPAN=span,
            COLUMNS=columns,
            DEPTH=min(32, columns),
            num_warps=8,
            num_stages=3,
        )
    if steps % 2:
        for destination, result in zip(given, spare, strict=True):
            destination.copy_(result)


@lru_cache(1)
def _split(circuit: Circuit) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each padded (target, source) coupling, its two float16 parts, and what unscales them."""
    units = circuit.coupling.shape[-1]
    padded = min(max(16, triton.next_power_of_2(units)), 128 * triton.cdiv(units, 128))
    coupling = torch.nn.functional.pad(circuit.coupling, (0, padded - units) * 2).contiguous()
    exponent = coupling.abs().amax((-2, -1), keepdim=True).frexp().exponent
    lift = (14 - exponent).float().exp2()
    high = (lift * coupling).half()
    return coupling, high, (lift * coupling - high.float()).half(), 1 / (lift * index(_LIFT))


@triton.jit
def _add_drive(total: tl.tensor, rate: tl.tensor, high: tl.tensor, low: tl.tensor) -> tl.tensor:
    top = (_LIFT * rate).to(tl.float16)
    rest = (_LIFT * rate - top.to(tl.float32)).to(tl.float16)
    return tl.dot(top, high, tl.dot(top, low, tl.dot(rest, high, total)))


@triton.jit
def add_inputs(
    drive: tl.tensor,
    inputs: tl.tensor,
    exists: tl.tensor,
    weights: tl.tensor,
    unit: tl.tensor,
    UNITS: tl.constexpr,
    CHANNELS: tl.constexpr,
) -> tl.tensor:
    """`inputs` points at the first channel of each trial, of which some may not exist."""
    for channel in range(CHANNELS):
        shown = tl.load(inputs + channel, exists, 0.0)
        drive += shown * tl.load(weights + channel * UNITS + unit, unit < UNITS, 0.0)
    return drive


@triton.jit
def _move(x: tl.tensor, drive: tl.tensor, noise: tl.tensor, DT: tl.constexpr) -> tl.tensor:
    return x + DT * (drive - x) + (2 * DT) ** 0.5 * noise


@triton.jit(do_not_specialize=_VARYING)
def _resident(
    state: tl.tensor,
    inputs: tl.tensor,
    noise: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    scales: tl.tensor,
    input_weights: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    trials: tl.tensor,
    circuits: tl.tensor,
    streams: tl.tensor,
    last: tl.tensor,
    UNITS: tl.constexpr,
    PADDED: tl.constexpr,
    CHANNELS: tl.constexpr,
    DT: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    cell = tl.program_id(0).to(tl.int64)
    own = cell % circuits
    trial = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    unit = tl.arange(0, PADDED)[None, :]
    at, real = trial * UNITS + unit, (trial < trials) & (unit < UNITS)
    links = (own * PADDED + unit) * PADDED + tl.arange(0, PADDED)[:, None]
    high, low = tl.load(highs + links), tl.load(lows + links)
    gain, size = tl.load(scales + own) * tl.load(gains + cell), tl.load(noises + cell)
    input_weights += own * CHANNELS * UNITS

    state += cell * trials * UNITS
    x = tl.load(state + at, real, 0.0)
    for step in range(last):
        shown = inputs + (step * trials + trial) * CHANNELS
        draw = tl.load(noise + (step * streams + cell % streams) * trials * UNITS + at, real, 0.0)
        drive = gain * _add_drive(tl.zeros_like(x), tanh(x), high, low)
        drive = add_inputs(drive, shown, trial < trials, input_weights, unit, UNITS, CHANNELS)
        x = _move(x, drive, size * draw, DT)
    tl.store(state + at, x, real)


@triton.jit(do_not_specialize=_VARYING)
def _tiled(
    before: tl.tuple,
    after: tl.tuple,
    coupling: tl.tensor,
    inputs: tl.tensor,
    noise: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    scales: tl.tensor,
    input_weights: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    trials: tl.tensor,
    circuits: tl.tensor,
    streams: tl.tensor,
    first: tl.tensor,
    last: tl.tensor,
    UNITS: tl.constexpr,
    PADDED: tl.constexpr,
    CHANNELS: tl.constexpr,
    DT: tl.constexpr,
    ROWS: tl.constexpr,
    SPAN: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Steps of SPAN units in ROWS trials. More than one step needs a SPAN of all the units.

    `before` and `after` hold the state, and perhaps the tangent. They swap at each step.
    """
    cell = tl.program_id(1).to(tl.int64)
    own, base = cell % circuits, cell * trials * UNITS
    trial = tl.program_id(0) // (PADDED // SPAN) * ROWS + tl.arange(0, ROWS)[:, None]
    left = tl.program_id(0) % (PADDED // SPAN) * SPAN
    matrix = own * PADDED * PADDED
    matrices = coupling + matrix, highs + matrix, lows + matrix
    input_weights += own * CHANNELS * UNITS
    scale, gain, size = tl.load(scales + own), tl.load(gains + cell), tl.load(noises + cell)

    for step in range(first, last):
        draws = noise + (step * streams + cell % streams) * trials * UNITS
        for column in range(0, SPAN, COLUMNS):
            unit = left + column + tl.arange(0, COLUMNS)[None, :]
            received = _received(before, base, matrices, trial, trials, unit, UNITS, PADDED, DEPTH)
            at, real = trial * UNITS + unit, (trial < trials) & (unit < UNITS)
            shown, drive = inputs + (step * trials + trial) * CHANNELS, scale * gain * received[0]
            drive = add_inputs(drive, shown, trial < trials, input_weights, unit, UNITS, CHANNELS)
            x = tl.load(before[0] + base + at, real, 0.0)
            draw = size * tl.load(draws + at, real, 0.0)
            tl.store(after[0] + base + at, _move(x, drive, draw, DT), real)
            if len(before) == 2:
                tangent = tl.load(before[1] + base + at, real, 0.0)
                tl.store(after[1] + base + at, _move(tangent, gain * received[1], 0.0, DT), real)
        # The next step reads what other threads wrote, and writes what they read.
        tl.debug_barrier()
        before, after = after, before


@triton.jit
def _received(
    before: tl.tuple,
    base: tl.tensor,
    matrices: tl.tuple,
    trial: tl.tensor,
    trials: tl.tensor,
    unit: tl.tensor,
    UNITS: tl.constexpr,
    PADDED: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tl.tuple:
    """What a tile gets through the coupling: from the rates, still scaled, and from the tangent."""
    coupling, highs, lows = matrices
    from_rates = tl.zeros((trial.shape[0], unit.shape[1]), tl.float32)
    from_tangent = tl.zeros_like(from_rates)
    for start in range(0, UNITS, DEPTH):
        source = start + tl.arange(0, DEPTH)
        sending = trial * UNITS + source[None, :]
        sends = (trial < trials) & (source[None, :] < UNITS)
        links = unit * PADDED + source[:, None]
        rate = tanh(tl.load(before[0] + base + sending, sends, 0.0))
        from_rates = _add_drive(from_rates, rate, tl.load(highs + links), tl.load(lows + links))
        if len(before) == 2:
            sent = (1 - rate * rate) * tl.load(before[1] + base + sending, sends, 0.0)
            from_tangent = tl.dot(
                sent, tl.load(coupling + links), from_tangent, input_precision="tf32x3"
            )
    return from_rates, from_tangent
