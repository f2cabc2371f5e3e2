"""Any torch module with a step function, as a network for the decision experiments."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from leeway.compute.dispatch import Engine
from leeway.compute.rehearsal import Rehearsal
from leeway.decision.models.network import Cells
from leeway.errors import LeewayError


@dataclass(frozen=True)
class ModuleNetwork:
    """`module` has `units`, `step(state, evidence, gain)` and perhaps `rates` and `choice`."""

    module: Any
    dt: float
    engine: Engine = "torch"

    @property
    def units(self) -> int:
        return self.module.units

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

    @torch.no_grad()
    def advance(
        self, cells: Cells, state: Tensor, evidence: Tensor, noise: Tensor, tangent: Tensor | None
    ) -> None:
        kicks = math.sqrt(2 * self.dt) * cells.noises
        for cell, gain in enumerate(cells.gains.tolist()):
            for shown, draw in zip(evidence, noise, strict=True):
                step = partial(self._step, shown[:, None], gain)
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
        if not state.isfinite().all():
            raise LeewayError(
                f"The module's state stopped being finite at a gain up to {cells.gains.max():g}. "
                "Lower the gains, or bound the state in its step."
            )

    @torch.no_grad()
    def _choice(self, state: Tensor) -> Tensor:
        output, trials = self.module.choice(state), len(state)
        shape = tuple(getattr(output, "shape", ()))
        if shape not in [(trials,), (trials, 1), (trials, 2)] or not output.is_floating_point():
            raise LeewayError(
                f"The module's choice turned a {tuple(state.shape)} state into {shape}. Return"
                f" ({trials},) floats that are above 0 for +, or ({trials}, 2) logits of - and +."
            )
        return output[:, 1] - output[:, 0] if shape == (trials, 2) else output.reshape(trials)

    def _step(self, evidence: Tensor, gain: float, state: Tensor) -> Tensor:
        return self.module.step(state, evidence, gain)


def make_module(make: Callable[[int], Any], seed: int, device: torch.device) -> Any:
    """The user's module for one seed, checked against the interface."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module = make(seed)
    units = getattr(module, "units", None)
    if not (
        isinstance(module, torch.nn.Module) and isinstance(units, int) and hasattr(module, "step")
    ):
        raise LeewayError(
            "A `module` network's call must return a torch module with an integer `units` and a "
            "method `step(state, evidence, gain)`."
        )
    ready: Any = module.to(device, torch.float32).eval()
    state = torch.zeros(2, units, device=device, requires_grad=True)
    with torch.enable_grad():
        moved = ready.step(state, state[:, :1].detach(), 1.0)
        if (
            not moved.requires_grad
            or torch.autograd.grad(moved.sum(), state, allow_unused=True)[0] is None
        ):
            raise LeewayError(
                "The module's step has no gradient by its state, so the exponent cannot be"
                " measured. Remove any no_grad or detach from it."
            )
    shape = tuple(moved.shape)
    if shape != (2, units):
        raise LeewayError(
            f"The module's step turned a (2, {units}) state into {shape}; keep its shape."
        )
    return ready
