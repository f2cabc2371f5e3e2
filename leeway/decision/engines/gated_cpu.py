"""A stretch of steps of torch's RNN, GRU or LSTM as one numba kernel.

Its definition is `models.recurrent.Recurrent.step`. Each gate sums `a`, from the layer below, and
`b`, from the layer's own last values. A name that starts with d is the tangent's part of another,
and `dh` and `dx` are empty where there is no tangent.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from leeway.compute.kernels.cpu import inline, kernel, spread, tanh
from leeway.compute.kernels.products import add_multiple, aligned_zeros, in_panels, multiply
from leeway.compute.kernels.vectors import LANES
from leeway.decision.models.network import Cells

_MODES = ["RNN_TANH", "RNN_RELU", "GRU", "LSTM"]
_TANH, _RELU, _GRU, _LSTM = range(len(_MODES))
_TRIALS = 36
Row = np.ndarray
f32 = np.float32


class Layers:
    """A module's weights, laid out for the kernel."""

    def __init__(self, rnn: nn.RNNBase, dt: float) -> None:
        self._mode, self._dt = _MODES.index(rnn.mode), dt
        layers = [[each.detach() for each in layer] for layer in rnn.all_weights]
        self._from_below = tuple(in_panels(layer[0].T).numpy() for layer in layers)
        self._recurrent = torch.stack([in_panels(layer[1].T) for layer in layers])
        zeros = 2 * [torch.zeros_like(layers[0][1][:, 0])]
        self._biases = torch.stack([torch.stack(layer[2:] or zeros) for layer in layers])

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        spread(
            _advance,
            len(cells) * -(-state.shape[1] // _TRIALS),
            *(state, state[:0] if tangent is None else tangent, inputs, noise),
            *(cells.gains, math.sqrt(2 * self._dt) * cells.noises),
            *(self._mode, self._from_below, self._recurrent, self._biases),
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
    kicks: np.ndarray,
    mode: int,
    from_below: tuple[np.ndarray, ...],
    recurrent: np.ndarray,
    biases: np.ndarray,
) -> None:
    (cells, trials, units), (layers, panels, size, _) = state.shape, recurrent.shape
    # The tangent's rows follow the state's, so that one pass over the weights serves both.
    rows, width = _TRIALS * (2 if len(tangent) else 1), units // layers
    held, shown = aligned_zeros(2 * _TRIALS, units), aligned_zeros(rows, inputs.shape[2])
    a, b = aligned_zeros(2 * _TRIALS, panels * LANES), aligned_zeros(2 * _TRIALS, panels * LANES)
    for task in range(first, last):
        cell, at = task % cells, task // cells * _TRIALS
        count, gain = min(_TRIALS, trials - at), gains[cell]
        _copy(held, state[cell, at : at + count])
        if len(tangent):
            _copy(held[_TRIALS:], tangent[cell, at : at + count])
        for step in range(len(inputs)):
            _copy(shown, inputs[step, at : at + count])
            below = shown[:, 0:]
            for layer in range(layers):
                start, stop = layer * width, (layer + 1) * width
                h = held[:rows, stop - size : stop]
                for panel in range(panels):
                    multiply(a[:, panel * LANES :], below, from_below[layer][panel])
                    multiply(b[:, panel * LANES :], h, recurrent[layer, panel])
                for row in range(count):
                    twin, dsize = _TRIALS + row, width if len(tangent) else 0
                    _add_biases(a[row], b[row], gain, biases[layer])
                    x, dx = held[row][start:stop], held[twin][start : start + dsize]
                    if mode == _LSTM:
                        _lstm(x, a[row], b[row], dx, a[twin], b[twin], gain)
                    elif mode == _GRU:
                        _gru(x, a[row], b[row], dx, a[twin], b[twin], gain)
                    else:
                        _rnn(x, a[row], b[row], dx, a[twin], b[twin], gain, mode == _RELU)
                below = h
            for row in range(count):
                add_multiple(held[row], kicks[cell], noise[step, at + row])
        _copy(state[cell, at:], held[:count])
        if len(tangent):
            _copy(tangent[cell, at:], held[_TRIALS : _TRIALS + count])


@inline
def _rnn(h: Row, a: Row, b: Row, dh: Row, da: Row, db: Row, gain: f32, is_relu: bool) -> None:
    for u in range(len(h)):
        total = a[u] + b[u]
        h[u] = (f32(0) if total < 0 else total) if is_relu else tanh(total)
    for u in range(len(dh)):
        dh[u] = (f32(h[u] > 0) if is_relu else f32(1) - h[u] * h[u]) * (da[u] + gain * db[u])


@inline
def _gru(h: Row, a: Row, b: Row, dh: Row, da: Row, db: Row, gain: f32) -> None:
    size = len(h)
    _gates(a[: 2 * size], b, da[: 2 * len(dh)], db, gain)
    reset, keep, new, recalled = a, a[size:], a[2 * size :], b[2 * size :]
    dreset, dkeep, dnew, drecalled = da, da[size:], da[2 * size :], db[2 * size :]
    for u in range(size):
        new[u] = tanh(new[u] + reset[u] * recalled[u])
    for u in range(len(dh)):
        dtotal = dnew[u] + dreset[u] * recalled[u] + reset[u] * gain * drecalled[u]
        fresh = (f32(1) - keep[u]) * (f32(1) - new[u] * new[u]) * dtotal
        dh[u] = fresh + dkeep[u] * (h[u] - new[u]) + keep[u] * dh[u]
    for u in range(size):
        h[u] = new[u] + keep[u] * (h[u] - new[u])


@inline
def _lstm(x: Row, a: Row, b: Row, dx: Row, da: Row, db: Row, gain: f32) -> None:
    size, dsize = len(x) // 2, len(dx) // 2
    c, h, dc, dh = x, x[size:], dx, dx[dsize:]
    let_in, keep, new, let_out = a, a[size:], a[2 * size :], a[3 * size :]
    dlet_in, dkeep, dnew, dlet_out = da, da[size:], da[2 * size :], da[3 * size :]
    _gates(a[: 2 * size], b, da[: 2 * dsize], db, gain)
    _gates(let_out[:size], b[3 * size :], dlet_out[:dsize], db[3 * size :], gain)
    _rnn(h, new, b[2 * size :], dh, dnew, db[2 * size :], gain, False)  # h now holds what is new
    for u in range(dsize):
        dc[u] = dkeep[u] * c[u] + keep[u] * dc[u] + dlet_in[u] * h[u] + let_in[u] * dh[u]
    for u in range(size):
        c[u] = keep[u] * c[u] + let_in[u] * h[u]
        h[u] = tanh(c[u])
    for u in range(dsize):
        dh[u] = dlet_out[u] * h[u] + let_out[u] * (f32(1) - h[u] * h[u]) * dc[u]
    for u in range(size):
        h[u] *= let_out[u]


@inline
def _gates(a: Row, b: Row, da: Row, db: Row, gain: f32) -> None:
    """a becomes the sigmoid of a + b."""
    for u in range(len(a)):
        a[u] = f32(0.5) + f32(0.5) * tanh(f32(0.5) * (a[u] + b[u]))
    for u in range(len(da)):
        da[u] = a[u] * (f32(1) - a[u]) * (da[u] + gain * db[u])


@inline
def _add_biases(a: Row, b: Row, gain: f32, biases: np.ndarray) -> None:
    for u in range(biases.shape[1]):
        a[u] += biases[0, u]
        b[u] = gain * b[u] + biases[1, u]


@inline
def _copy(out: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        for u in range(rows.shape[1]):
            out[row, u] = rows[row, u]
