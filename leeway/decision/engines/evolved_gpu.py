"""A stretch of an evolved controller's steps in Triton. The state stays on the chip throughout."""

import triton
import triton.language as tl
from torch import Tensor

from leeway.compute import controller
from leeway.compute.kernels.gpu import constant, tanh
from leeway.decision.engines.evolved_torch import HiddenLayer
from leeway.decision.engines.stretch_gpu import add_inputs
from leeway.decision.models.network import Cells

_HIDDEN = constant(controller.HIDDEN)
_ROWS = 32


def advance(
    layer: HiddenLayer,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    trials = state.shape[1]
    _evolved[triton.cdiv(trials, _ROWS), len(cells)](
        *(state, tangent, inputs, noise, cells.gains, cells.noises),
        *(layer.recurrent, layer.input_weights, layer.bias, layer.leak),
        trials=trials,
        steps=len(inputs),
        CHANNELS=inputs.shape[-1],
        ROWS=_ROWS,
        num_stages=1,
    )


@triton.jit(do_not_specialize=["inputs", "gains", "noises", "trials", "steps"])
def _evolved(
    state: tl.tensor,
    tangent: tl.tensor,
    inputs: tl.tensor,
    noise: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    loops: tl.tensor,
    input_weights: tl.tensor,
    biases: tl.tensor,
    leaks: tl.tensor,
    trials: tl.tensor,
    steps: tl.tensor,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    cell = tl.program_id(1).to(tl.int64)
    trial = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    source, unit = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    exists = unit < _HIDDEN
    at, real, base = trial * _HIDDEN + unit, (trial < trials) & exists, cell * trials * _HIDDEN
    recurrent = tl.load(loops + source * _HIDDEN + unit, (source < _HIDDEN) & exists, 0.0)
    bias = tl.load(biases + unit, exists, 0.0)
    leak, gain = tl.load(leaks), tl.load(gains + cell)
    kick = 2**0.5 * tl.load(noises + cell)

    x = tl.load(state + base + at, real, 0.0)
    if tangent is not None:
        v = tl.load(tangent + base + at, real, 0.0)
    for step in range(steps):
        shown = inputs + (step * trials + trial) * CHANNELS
        drive = gain * tl.dot(x, recurrent, input_precision="ieee") + bias
        drive = add_inputs(drive, shown, trial < trials, input_weights, unit, _HIDDEN, CHANNELS)
        squashed = tanh(drive)
        if tangent is not None:
            slope = (1 - leak) * gain * (1 - squashed * squashed)
            v = leak * v + slope * tl.dot(v, recurrent, input_precision="ieee")
        draw = tl.load(noise + step * trials * _HIDDEN + at, real, 0.0)
        x = leak * x + (1 - leak) * squashed + kick * draw
    tl.store(state + base + at, x, real)
    if tangent is not None:
        tl.store(tangent + base + at, v, real)
