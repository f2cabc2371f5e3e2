"""Whole ticks, with world, learning and births, beside the peers' bare controller step."""

from typing import Any

import jax
import jax.numpy as jnp
import torch

from benchmarks.timing import Part, Race, Run
from leeway import controller
from leeway.base_settings import Hardware
from leeway.controller import ACTIONS, HIDDEN, SENSES, WEIGHTS
from leeway.devices import computing_on
from leeway.evolution.genomes import founder_genomes
from leeway.evolution.settings import Habitat
from leeway.evolution.state import Laws
from leeway.evolution.worlds import Worlds

TICKS = 1000  # a year, so that every run sees every season


def race(count: int, plasticity: bool, device: torch.device) -> Race:
    seeds = list(range(count))
    founders = torch.stack([founder_genomes(seed, 1024) for seed in seeds])
    with computing_on(Hardware.model_validate({"device": device.type})) as backend:
        worlds = Worlds.stocked(
            founders, Laws.of(Habitat(plasticity=plasticity)), seeds, "main", backend
        )
    worlds.advance(TICKS)
    counted, living = worlds.copy(), worlds.state.keys.new_zeros(())
    for _ in range(TICKS):
        living += counted.alive.sum()
        counted.advance(1)
    organisms = round(int(living) / TICKS)

    def live() -> None:
        own = worlds.copy()
        own.advance(TICKS)
        own.alive.sum().item()

    def contenders() -> dict[str, Run | Part]:
        weights = founder_genomes(0, organisms)[:, :WEIGHTS]
        return {"leeway": live, "jax": _jax(weights), "torch": _torch(weights.to(device))}

    name = f"whole tick{'' if plasticity else ' without plasticity'}, {organisms} organisms"
    return Race(
        name, "organism-ticks", organisms * TICKS, (7 if plasticity else 2) * WEIGHTS, contenders
    )


def _torch(weights: torch.Tensor) -> Run:
    def run() -> None:
        senses, hidden = (
            weights.new_ones(len(weights), 1, SENSES),
            weights.new_zeros(len(weights), 1, HIDDEN),
        )
        leak = weights.new_tensor(0.5)
        for _ in range(TICKS):
            hidden = controller.next_hidden(weights, leak, senses, hidden)
            senses[..., :ACTIONS] = controller.outputs(weights, hidden)
        hidden.sum().item()

    return run


def _jax(weights: torch.Tensor) -> Run:
    arrays = [
        jnp.array(part.numpy())
        for matrix in controller.matrices(weights)
        for part in (matrix[:, :-1], matrix[:, -1])
    ]

    @jax.jit
    @jax.vmap
    def life(into: Any, bias: Any, out_of: Any, out_bias: Any) -> Any:
        def tick(state: Any, _: None) -> Any:
            senses, hidden = state
            hidden = (hidden + jnp.tanh(jnp.concatenate(state) @ into + bias)) / 2
            return (senses.at[:ACTIONS].set(jnp.tanh(hidden @ out_of + out_bias)), hidden), None

        return jax.lax.scan(tick, (jnp.ones(SENSES), jnp.zeros(HIDDEN)), length=TICKS)[0][1]

    return lambda: life(*arrays).block_until_ready()
