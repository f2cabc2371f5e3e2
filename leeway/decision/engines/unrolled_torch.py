"""A whole trial of several seeds' rate networks at gain 1, with gradients for teaching."""

import math
from typing import Any

import torch
from torch import Tensor

from leeway.decision.engines.stretch_torch import Circuit


def last_state(circuit: Circuit, x: Tensor, inputs: Tensor, noise: Tensor) -> Tensor:
    """As `Circuit.step` over (step, seed, trial, ...) inputs and noise. x gets no gradient."""
    shown = torch.einsum("tsbc,scu->tsbu", circuit.dt * inputs, circuit.input_weights)
    pushes = torch.add(noise * math.sqrt(2 * circuit.dt), shown)
    return _Steps.apply(circuit.dt * circuit.coupling.mT, pushes, x, 1 - circuit.dt)


class _Steps(torch.autograd.Function):
    """Three operators a step each way, which is about half of what autograd takes."""

    @staticmethod
    def forward(ctx: Any, coupling: Tensor, pushes: Tensor, x: Tensor, keep: float) -> Tensor:
        rates = pushes.new_empty(pushes.shape)
        for push, rate in zip(pushes, rates, strict=True):
            torch.tanh(x, out=rate)
            x = push.add(x, alpha=keep).baddbmm_(rate, coupling)
        ctx.save_for_backward(coupling, rates)
        ctx.keep = keep
        return x

    @staticmethod
    def backward(ctx: Any, *last: Tensor) -> tuple[Tensor | None, ...]:
        coupling, rates = ctx.saved_tensors
        by_push, back = torch.empty_like(rates), coupling.mT
        steps, slopes = by_push.unbind(), (1 - rates.square()).unbind()
        steps[-1].copy_(last[0])
        for now in range(len(steps) - 1, 0, -1):
            earlier = torch.bmm(steps[now], back, out=steps[now - 1])
            earlier.mul_(slopes[now]).add_(steps[now], alpha=ctx.keep)
        return torch.einsum("tsbi,tsbj->sij", rates, by_push), by_push, None, None
