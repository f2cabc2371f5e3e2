"""A whole trial of rate networks at gain 1, and its gradients, in numba."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from leeway.compute.kernels.cpu import kernel, spread
from leeway.compute.kernels.products import add_multiple, aligned_zeros, in_panels, multiply
from leeway.compute.kernels.vectors import LANES
from leeway.decision.engines import stretch_cpu
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells

f32 = np.float32


def last_state(circuit: Circuit, x: Tensor, inputs: Tensor, noise: Tensor) -> Tensor:
    return _Steps.apply(circuit.coupling, circuit.input_weights, circuit.dt, x, inputs, noise)


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        coupling: Tensor,
        input_weights: Tensor,
        dt: float,
        x: Tensor,
        inputs: Tensor,
        noise: Tensor,
    ) -> Tensor:
        circuit, x = Circuit(coupling.detach(), input_weights.detach(), dt), x.clone()
        (seeds, trials, units), cell = x.shape, Cells(x.new_ones(1), x.new_ones(1))
        rates = x.new_empty(seeds, len(inputs), trials, units + -units % LANES)
        rates[..., units:] = 0
        for seed, own in enumerate(x.split(1)):
            shown, draws = inputs[:, seed].contiguous(), noise[:, seed].contiguous()
            stretch_cpu.record(circuit.of(seed), cell, own, shown, draws, None, rates[seed])
        ctx.save_for_backward(rates, inputs)
        ctx.circuit = circuit
        return x

    @staticmethod
    def backward(ctx: Any, *last: Tensor) -> tuple[Tensor | None, ...]:
        coupling, input_weights = ctx.circuit.coupling, ctx.circuit.input_weights
        panels = torch.stack([in_panels(own) for own in coupling])
        found = torch.zeros_like(coupling), torch.zeros_like(input_weights)
        given = last[0].contiguous(), *ctx.saved_tensors, panels, f32(ctx.circuit.dt)
        spread(_add_gradients, len(coupling), *found, *given)
        return *found, None, None, None, None


@kernel
def _add_gradients(
    first: int,
    last: int,
    by_coupling: np.ndarray,
    by_input_weights: np.ndarray,
    by_end: np.ndarray,
    rates: np.ndarray,
    inputs: np.ndarray,
    panels: np.ndarray,
    dt: np.float32,
) -> None:
    (_, trials, units), width = by_end.shape, rates.shape[-1]
    by_state, by_rate = aligned_zeros(trials, width), aligned_zeros(trials, width)
    this_step = aligned_zeros(width, width)
    for seed in range(first, last):
        for trial in range(trials):
            add_multiple(by_state[trial], f32(1), by_end[seed, trial])
        for step in range(len(inputs) - 1, -1, -1):
            sent = rates[seed, step]
            for panel in range(len(panels[seed])):
                at = panel * LANES
                multiply(this_step[:, at:], by_state.T, sent[:, at:])
                multiply(by_rate[:, at:], by_state, panels[seed, panel])
            for target in range(units):
                add_multiple(by_coupling[seed, target], dt, this_step[target, :units])
            for trial in range(trials):
                own, back, rate = by_state[trial, :units], by_rate[trial], sent[trial]
                for channel, shown in enumerate(inputs[step, seed, trial]):
                    add_multiple(by_input_weights[seed, channel], dt * shown, own)
                for unit in range(units):
                    slope = f32(1) - rate[unit] * rate[unit]
                    own[unit] += dt * (slope * back[unit] - own[unit])
        by_state.fill(0)
