"""Any torch module with a step function, as a network for the decision experiments."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.compute.streams import Stream
from leeway.decision.engines.gated_cpu import Layers
from leeway.decision.models.network import Cells
from leeway.decision.models.recurrent import Recurrent, as_recurrent
from leeway.errors import LeewayError

_TRIED = 7  # trials, a number that no other dimension is likely to have


@dataclass(frozen=True)
class ModuleNetwork:
    """`module` has `units`, `step(state, inputs, gain)` and perhaps `rates`, `choice`, `start`."""

    module: Any
    dt: float
    fused: Layers | None = None  # for torch's own recurrent modules on a CPU

    @property
    def engine(self) -> Engine:
        return "numba" if self.fused else "torch"

    @property
    def units(self) -> int:
        return self.module.units

    @property
    def start(self) -> Tensor | None:
        start = getattr(self.module, "start", None)
        is_given = isinstance(start, Tensor | np.ndarray | list)
        return torch.as_tensor(start).detach().float() if is_given else None

    @property
    def own_readout(self) -> Callable[[Tensor], Tensor] | None:
        return self._choice if hasattr(self.module, "choice") else None

    def rehearsals(self, trials: int) -> Iterator[Rehearsal]:
        return iter(())

    @torch.no_grad()
    def rates(self, state: Tensor) -> Tensor:
        if state.ndim == 3:
            return torch.stack([self.rates(cell) for cell in state])
        state = state.clone()
        return self.module.rates(state) if hasattr(self.module, "rates") else state

    def advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        steps = self.fused.advance if self.fused else self._advance
        steps(cells, state, inputs, noise, tangent)
        if not state.isfinite().all():
            raise LeewayError(
                f"The module's state stopped being finite at a gain up to {cells.gains.max():g}. "
                "Lower the gains, or bound the state in its step."
            )

    @torch.no_grad()
    def _advance(
        self, cells: Cells, state: Tensor, inputs: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        kicks = math.sqrt(2 * self.dt) * cells.noises
        for cell, gain in enumerate(cells.gains.tolist()):
            for shown, draw in zip(inputs, noise, strict=True):
                step = partial(self._step, shown.clone(), gain)
                # Copies, since rounding follows alignment, and so a cell's place in the tile.
                x = state[cell].clone()
                if tangent is None:
                    moved = step(x)
                else:
                    # Unlike forward mode, this also differentiates a GPU's fused GRU and LSTM.
                    moved, tangent[cell] = torch.autograd.functional.jvp(
                        step, x, tangent[cell].clone()
                    )
                state[cell] = moved + kicks[cell] * draw

    @torch.no_grad()
    def _choice(self, state: Tensor) -> Tensor:
        output, trials = self.module.choice(state), len(state)
        shape, kind = tuple(getattr(output, "shape", ())), getattr(output, "dtype", type(output))
        is_real = isinstance(output, Tensor) and output.is_floating_point()
        if shape not in [(trials,), (trials, 1), (trials, 2)] or not is_real:
            raise LeewayError(
                f"The module's choice turned a {tuple(state.shape)} state into {shape} of {kind}."
                f" Return a tensor of ({trials},) floats that are above 0 for +, or ({trials}, 2)"
                " logits of - and +."
            )
        return output[:, 1] - output[:, 0] if shape == (trials, 2) else output.reshape(trials)

    def _step(self, inputs: Tensor, gain: float, state: Tensor) -> Tensor:
        return self.module.step(state, inputs, gain)


def module_network(
    make: Callable[[int], Any], seed: int, dt: float, channels: int, backend: Backend
) -> ModuleNetwork:
    """The user's module for one seed, checked against the interface and the task."""
    _require_parameters(
        make, f"The `module` network's call {getattr(make, '__name__', '')}", "seed"
    )
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        module = make(seed)
    if not hasattr(module, "step"):
        module = as_recurrent(module, channels)
    units = getattr(module, "units", None)
    if not (isinstance(module, torch.nn.Module) and isinstance(units, int)):
        raise LeewayError(
            "A `module` network's call must return torch's RNN, GRU or LSTM, or a torch module with"
            " an integer `units` and a method `step(state, inputs, gain)`."
        )
    module.to(backend.device, torch.float32).eval()
    network = ModuleNetwork(module, dt)
    if isinstance(module, Recurrent) and backend.engine == "numba":
        network = ModuleNetwork(module, dt, Layers(module.rnn, dt))
    state = torch.zeros(_TRIED, units, dtype=torch.float32, device=backend.device)
    _check_step(network.module, state, state.new_zeros(_TRIED, channels))
    if (rates := _tried("rates", network.rates, state)).ndim != 2 or len(rates) != _TRIED:
        raise LeewayError(
            f"The module's rates turned a {tuple(state.shape)} state into {tuple(rates.shape)};"
            " return (trial, unit) values."
        )
    if network.start is not None and network.start.shape != (units,):
        raise LeewayError(f"The module's start is {tuple(network.start.shape)}, not ({units},).")
    _check_choice(network, state)
    return network


def _require_parameters(function: Callable[..., Any], called: str, *names: str) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*names)
    except TypeError:
        raise LeewayError(
            f"{called} takes ({', '.join(signature.parameters)}). It should take"
            f" ({', '.join(names)})."
        ) from None


def _tried(name: str, method: Callable[[Tensor], Tensor], state: Tensor) -> Tensor:
    try:
        return method(state)
    except (RuntimeError, IndexError, TypeError) as error:
        raise LeewayError(
            f"The module's {name} failed on a {tuple(state.shape)} state: {error}."
        ) from error


def _check_choice(network: ModuleNetwork, state: Tensor) -> None:
    if not (choice := network.own_readout):
        return
    _tried("choice", choice, state)
    spread = Stream(0, "states for a module's check", state.device).normal(64, state.shape[1])
    outputs = choice(10 * torch.cat([spread, -spread]))
    if 0 <= outputs.min() < 0.5 < outputs.max() <= 1:
        raise LeewayError(
            "The module's choice gives probabilities, so it would always choose +. Return the"
            " logit, which is above 0 for +."
        )


@torch.enable_grad()
def _check_step(module: Any, state: Tensor, inputs: Tensor) -> None:
    given = f"a {tuple(state.shape)} state and the task's {tuple(inputs.shape)} inputs"
    _require_parameters(module.step, "The module's step", "state", "inputs", "gain")
    state = state.clone().requires_grad_()
    try:
        moved, again = (module.step(state, inputs.clone(), 1.0) for _ in range(2))
    except (RuntimeError, IndexError) as error:
        raise LeewayError(
            f"The module's step failed on {given}, as (trial, unit) and (trial, channel): {error}."
            " Set `task` to one with the channels that it takes."
        ) from error
    if (shape := tuple(getattr(moved, "shape", ()))) != state.shape:
        raise LeewayError(
            f"The module's step turned {given} into {shape or type(moved).__name__}; keep the"
            " state's shape."
        )
    if not torch.allclose(moved, again, atol=1e-7, equal_nan=True):
        raise LeewayError(
            "The module's step gives another state each time, so twins would part by chance and"
            " pass for chaos. Take its noise out, and set `noises`."
        )
    slopes = moved.requires_grad and torch.autograd.grad(moved.sum(), state, allow_unused=True)[0]
    if not isinstance(slopes, Tensor):
        raise LeewayError(
            "The module's step has no gradient by its state, so the exponent cannot be measured."
            " Remove any no_grad or detach from it."
        )
