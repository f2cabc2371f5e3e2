"""A stretch of an evolved controller's steps as one numba kernel."""

import numpy as np
from torch import Tensor

from leeway.compute.controller import HIDDEN
from leeway.compute.kernels.cpu import inline, kernel, spread, tanh
from leeway.compute.kernels.products import add_multiple, aligned_zeros, matrix_at, products
from leeway.compute.kernels.vectors import REGISTER, store, zeros
from leeway.decision.engines.evolved_torch import HiddenLayer
from leeway.decision.models.network import Cells

_TRIALS = 64
_ROW = (0,) * -(-HIDDEN // REGISTER)  # the registers that hold a trial's units
_WIDTH = REGISTER * len(_ROW)
f32 = np.float32


def advance(
    layer: HiddenLayer,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    # As rows of all trials' units, so that a loop over them fills every register.
    x = state.view(len(state), -1)
    spread(
        _advance,
        -(-state.shape[1] // _TRIALS),
        *(x, x[:0] if tangent is None else tangent.view_as(x), inputs, noise.flatten(1)),
        *(cells.gains, cells.noises),
        *(layer.recurrent, layer.input_weights, layer.bias, f32(layer.leak)),
    )


@kernel
def _advance(
    first: int,
    last: int,
    state: np.ndarray,
    tangent: np.ndarray,
    inputs: np.ndarray,
    noise: np.ndarray,
    gains: np.ndarray,
    noises: np.ndarray,
    recurrent: np.ndarray,
    input_weights: np.ndarray,
    bias: np.ndarray,
    leak: np.float32,
) -> None:
    padded = aligned_zeros(HIDDEN, _WIDTH)
    drive, received, carried = aligned_zeros(3, _TRIALS * HIDDEN + _WIDTH)
    for source in range(HIDDEN):
        add_multiple(padded[source], f32(1), recurrent[source])
    for block in range(first, last):
        trials = slice(block * _TRIALS, (block + 1) * _TRIALS)
        part = slice(trials.start * HIDDEN, trials.stop * HIDDEN)
        for step in range(len(inputs)):
            _sense(drive, inputs[step, trials], input_weights, bias)
            for cell in range(len(state)):
                x, draw = state[cell, part], noise[step, part]
                gain, kick = gains[cell], noises[cell] * np.sqrt(f32(2))
                _feed_back(received, x, padded)
                for at in range(len(x)):
                    received[at] = tanh(gain * received[at] + drive[at])
                    x[at] = leak * x[at] + (f32(1) - leak) * received[at] + kick * draw[at]
                if len(tangent):
                    own = tangent[cell, part]
                    _feed_back(carried, own, padded)
                    for at in range(len(own)):
                        slope = (f32(1) - leak) * gain * (f32(1) - received[at] * received[at])
                        own[at] = leak * own[at] + slope * carried[at]


@inline
def _sense(drive: np.ndarray, shown: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
    for trial in range(len(shown)):
        own = drive[trial * HIDDEN :]
        for unit in range(HIDDEN):
            own[unit] = bias[unit]
        for channel in range(len(weights)):
            add_multiple(own, shown[trial, channel], weights[channel])


@inline
def _feed_back(out: np.ndarray, values: np.ndarray, recurrent: np.ndarray) -> None:
    """Each trial's values times the weights. A row's padding is overwritten by the next row."""
    final = len(values) // HIDDEN - 1
    rows = matrix_at(values, 0, final + 1, HIDDEN)
    for row in range(0, final + 1, 4):
        tile = row, min(row + 1, final), min(row + 2, final), min(row + 3, final)
        sums = products(rows, tile, recurrent, HIDDEN, zeros(_ROW))
        for k in range(4):
            store(out, tile[k] * HIDDEN, sums[k])
