"""A stretch of rate-network steps as one numba kernel. A few trials at a time stay in cache."""

from functools import lru_cache

import numpy as np
from torch import Tensor

from leeway.compute.kernels.cpu import inline, kernel, spread, tanh
from leeway.compute.kernels.products import add_multiple, aligned_zeros, in_panels, multiply
from leeway.compute.kernels.vectors import LANES
from leeway.decision.engines.stretch_torch import Circuit, noise_of
from leeway.decision.models.network import Cells

_TRIALS = 66
f32 = np.float32


def advance(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
) -> None:
    if circuit.coupling.ndim == 3:
        for cell, alone in enumerate(cells.split(1)):
            own, draws = slice(cell, cell + 1), noise_of(cell, noise).contiguous()
            followed = None if tangent is None else tangent[own]
            advance(circuit.of(cell), alone, state[own], inputs, draws, followed)
        return
    record(circuit, cells, state, inputs, noise, tangent, noise[:0])  # with no room for rates


def record(
    circuit: Circuit,
    cells: Cells,
    state: Tensor,
    inputs: Tensor,
    noise: Tensor,
    tangent: Tensor | None,
    rates: Tensor,
) -> None:
    """Advance one circuit. Unless empty, `rates` gets a lone cell's (step, trial, unit) rates."""
    spread(
        _advance,
        len(cells) * -(-state.shape[1] // _TRIALS),
        *(state, state[:0] if tangent is None else tangent, rates, inputs, noise),
        *(cells.gains, cells.noises, _panels(circuit), circuit.input_weights, f32(circuit.dt)),
    )


def rates_of(state: Tensor) -> Tensor:
    rates = state.new_empty(state.shape)
    spread(_rates, state.numel(), rates.view(-1), state.reshape(-1))
    return rates


@lru_cache(1)
def _panels(circuit: Circuit) -> Tensor:
    return in_panels(circuit.coupling.T)


@kernel
def _rates(first: int, last: int, rates: np.ndarray, state: np.ndarray) -> None:
    _send(rates[first:last], state[first:last])


@kernel
def _advance(
    first: int,
    last: int,
    state: np.ndarray,
    tangent: np.ndarray,
    rates: np.ndarray,
    inputs: np.ndarray,
    noise: np.ndarray,
    gains: np.ndarray,
    noises: np.ndarray,
    panels: np.ndarray,
    input_weights: np.ndarray,
    dt: np.float32,
) -> None:
    cells, trials, units = state.shape
    # The tangent's rows follow the state's, so that one pass over the coupling serves both.
    sent = aligned_zeros(2 * _TRIALS, units)
    received = aligned_zeros(2 * _TRIALS, len(panels) * LANES)
    for task in range(first, last):
        cell, at = task % cells, task // cells * _TRIALS
        count = min(_TRIALS, trials - at)
        x, gain, kick = state[cell], gains[cell], noises[cell] * np.sqrt(dt + dt)
        for step in range(len(inputs)):
            for row in range(count):
                _send(sent[row], x[at + row])
                if len(rates):
                    _send(rates[step, at + row], x[at + row])
                if len(tangent):
                    _send_tangent(sent[count + row], sent[row], tangent[cell, at + row])
            rows = 2 * count if len(tangent) else count
            for panel in range(len(panels)):
                multiply(received[:, panel * LANES :], sent[:rows], panels[panel])
            for row in range(count):
                _move(x[at + row], received[row], gain, noise[step, at + row], kick, dt)
                for channel in range(len(input_weights)):
                    shown = inputs[step, at + row, channel]
                    if shown != 0:
                        add_multiple(x[at + row], dt * shown, input_weights[channel])
                if len(tangent):
                    _move_tangent(tangent[cell, at + row], received[count + row], gain, dt)


@inline
def _send(rates: np.ndarray, x: np.ndarray) -> None:
    for unit in range(len(x)):
        rates[unit] = tanh(x[unit])


@inline
def _send_tangent(sent: np.ndarray, rates: np.ndarray, tangent: np.ndarray) -> None:
    for unit in range(len(tangent)):
        sent[unit] = (f32(1) - rates[unit] * rates[unit]) * tangent[unit]


@inline
def _move(
    x: np.ndarray,
    received: np.ndarray,
    gain: np.float32,
    draw: np.ndarray,
    kick: np.float32,
    dt: np.float32,
) -> None:
    for unit in range(len(x)):
        x[unit] += dt * (gain * received[unit] - x[unit]) + kick * draw[unit]


@inline
def _move_tangent(
    tangent: np.ndarray, received: np.ndarray, gain: np.float32, dt: np.float32
) -> None:
    for unit in range(len(tangent)):
        tangent[unit] += dt * (gain * received[unit] - tangent[unit])
