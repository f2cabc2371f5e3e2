"""The kernels for a stretch of a network's steps, and their rehearsals."""

import math
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from leeway.compute.controller import HIDDEN
from leeway.compute.dispatch import Form, Kernel
from leeway.compute.rehearsal import Rehearsal, Results
from leeway.compute.streams import Stream
from leeway.decision.engines import evolved_cpu, evolved_torch, stretch_cpu, stretch_torch
from leeway.decision.engines.evolved_torch import HiddenLayer
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells

_STEPS = 3
_TOLERANCE = 1e-5


def _triton_rate() -> Form:
    from leeway.decision.engines.stretch_gpu import advance

    return advance


def _triton_evolved() -> Form:
    from leeway.decision.engines.evolved_gpu import advance

    return advance


RATE = Kernel("rate networks", stretch_torch.advance, stretch_cpu.advance, _triton_rate)
EVOLVED = Kernel("evolved networks", evolved_torch.advance, evolved_cpu.advance, _triton_evolved)
TANH = Kernel("rates", torch.tanh, stretch_cpu.rates_of, None)


def rate_rehearsals(
    units: int, trials: int, dt: float, device: torch.device, channels: int = 1
) -> Iterator[Rehearsal]:
    circuit = _circuit((), units, channels, dt, device)
    for variant, tangent in ("no tangent", False), ("with a tangent", True):
        perform = partial(_perform, circuit, (trials, units), (), tangent, device)
        yield Rehearsal(RATE, f"{units} units, {variant}", perform, _tolerance(units))


def group_rehearsals(
    units: int, trials: int, dt: float, device: torch.device, channels: int = 1
) -> Iterator[Rehearsal]:
    """With a circuit and noise for each cell, as when seeds are taught together."""
    circuit = _circuit((2,), units, channels, dt, device)
    perform = partial(_perform, circuit, (trials, units), (2,), False, device)
    yield Rehearsal(RATE, f"{units} units, a seed a cell", perform, _tolerance(units))


def evolved_rehearsals(trials: int, device: torch.device, channels: int = 2) -> Iterator[Rehearsal]:
    circuit, bias = _circuit((), HIDDEN, channels, 1, device), _draw("bias", device, HIDDEN)
    layer = HiddenLayer(circuit.coupling, circuit.input_weights, bias, bias.new_tensor(0.4))
    for variant, tangent in ("no tangent", False), ("with a tangent", True):
        perform = partial(_perform, layer, (trials, HIDDEN), (), tangent, device)
        yield Rehearsal(EVOLVED, variant, perform, _TOLERANCE)


def _tolerance(units: int) -> float:
    # Tensor cores truncate as they add, so their error grows in step with a sum's length.
    return _TOLERANCE * max(1, units / 256)


def _circuit(
    seeds: tuple[int, ...], units: int, channels: int, dt: float, device: torch.device
) -> Circuit:
    coupling = _draw("coupling", device, *seeds, units, units) / math.sqrt(units)
    return Circuit(coupling, _draw("input weights", device, *seeds, channels, units), dt)


def _perform(
    weights: Circuit | HiddenLayer,
    shape: tuple[int, int],
    seeds: tuple[int, ...],
    with_tangent: bool,
    device: torch.device,
    advance: Form,
) -> Results:
    cells = Cells(*torch.tensor([[0.5, 1.5], [0.7, 0.1]], dtype=torch.float32, device=device))
    results = {"the state": _draw("state", device, len(cells), *shape)}
    if with_tangent:
        results["the tangent"] = _draw("tangent", device, len(cells), *shape)
    inputs = _draw("inputs", device, _STEPS, shape[0], weights.input_weights.shape[-2])
    noise = _draw("noise", device, _STEPS, *seeds, *shape)
    advance(weights, cells, results["the state"], inputs, noise, results.get("the tangent"))
    return results


def _draw(purpose: str, device: torch.device, *shape: int) -> Tensor:
    return Stream(0, f"rehearsal {purpose}", device).normal(*shape)
