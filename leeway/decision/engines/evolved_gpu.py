"""A stretch of an evolved controller's steps in Triton. The state stays on the chip throughout."""

import triton
import triton.language as tl
from torch import Tensor

from leeway.compute import controller
from leeway.compute.kernels.gpu import constant, tanh
from leeway.decision.engines import evolved_torch
from leeway.decision.models.network import Cells

_SENSES, _HIDDEN, _LEAK = map(constant, (controller.SENSES, controller.HIDDEN, controller.LEAK))
_RIGHT, _LEFT = constant(evolved_torch.RIGHT), constant(evolved_torch.LEFT)
_ROWS = 32


def advance(
    genome: Tensor,
    cells: Cells,
    state: Tensor,
    evidence: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    trials = state.shape[1]
    _evolved[triton.cdiv(trials, _ROWS), len(cells)](
        *(state, tangent, evidence, noise, genome, cells.gains, cells.noises),
        trials=trials,
        steps=len(evidence),
        ROWS=_ROWS,
        num_stages=1,
    )


@triton.jit(do_not_specialize=["evidence", "gains", "noises", "trials", "steps"])
def _evolved(
    state: tl.tensor,
    tangent: tl.tensor,
    evidence: tl.tensor,
    noise: tl.tensor,
    genome: tl.tensor,
    gains: tl.tensor,
    noises: tl.tensor,
    trials: tl.tensor,
    steps: tl.tensor,
    ROWS: tl.constexpr,
) -> None:
    cell = tl.program_id(1).to(tl.int64)
    trial = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    source, unit = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    exists = unit < _HIDDEN
    at, real, base = trial * _HIDDEN + unit, (trial < trials) & exists, cell * trials * _HIDDEN
    loops = genome + (_SENSES + source) * _HIDDEN + unit
    recurrent = tl.load(loops, (source < _HIDDEN) & exists, 0.0)
    right = tl.load(genome + _RIGHT * _HIDDEN + unit, exists, 0.0)
    left = tl.load(genome + _LEFT * _HIDDEN + unit, exists, 0.0)
    bias = tl.load(genome + (_SENSES + _HIDDEN) * _HIDDEN + unit, exists, 0.0)
    leak, gain = tl.load(genome + _LEAK), tl.load(gains + cell)
    kick = 2**0.5 * tl.load(noises + cell)

    x = tl.load(state + base + at, real, 0.0)
    if tangent is not None:
        v = tl.load(tangent + base + at, real, 0.0)
    for step in range(steps):
        shown = tl.load(evidence + step * trials + trial, trial < trials, 0.0)
        drive = 0.5 * (1 + shown) * right + 0.5 * (1 - shown) * left + bias
        squashed = tanh(gain * tl.dot(x, recurrent, input_precision="ieee") + drive)
        if tangent is not None:
            slope = (1 - leak) * gain * (1 - squashed * squashed)
            v = leak * v + slope * tl.dot(v, recurrent, input_precision="ieee")
        draw = tl.load(noise + step * trials * _HIDDEN + at, real, 0.0)
        x = leak * x + (1 - leak) * squashed + kick * draw
    tl.store(state + base + at, x, real)
    if tangent is not None:
        tl.store(tangent + base + at, v, real)
