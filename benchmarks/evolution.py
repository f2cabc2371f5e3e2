"""The peers' bare controller step, beside Leeway's and beside its whole ticks."""

from typing import Any

import jax
import jax.numpy as jnp
import numba
import numpy as np
import torch

from benchmarks import limits
from benchmarks.timing import Part, Race, Run
from leeway.compute import controller
from leeway.compute.controller import ACTIONS, HIDDEN, SENSES, WEIGHTS
from leeway.compute.devices import computing_on
from leeway.compute.kernels.products import aligned_zeros
from leeway.compute.kernels.vectors import loader, store
from leeway.config.base import Hardware
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.engines.thinking_cpu import SCRATCH, think
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.evolution.worlds.state import Laws, State

TICKS = 1000  # a year, so that every run sees every season
FOUNDERS = 1024
# A mild world that feeds about as many, and has little room to spare.
WORLD = Habitat(
    size=64,
    slots_per_cell=0.5,
    plant_energy=400,
    worse_plant=0.5,
    mutation_rate=0.1,
    mutation_size=0.1,
)
_load_outputs = loader(ACTIONS)


def step_race(count: int, device: torch.device) -> Race:
    """The thinking phase alone. As in a world, all take a tick before any takes the next."""
    worlds = _worlds(count, Laws.of(WORLD)._replace(slots=FOUNDERS, learns=0), device)
    worlds["senses"].fill_(1)

    def step() -> None:
        if device.type == "cpu":
            _steps(State(*(array.numpy() for array in worlds.state)), worlds.laws)
            return
        from leeway.evolution.engines import ticks_gpu

        laws = ticks_gpu.law_table(worlds.laws, device)
        for _ in range(TICKS):
            ticks_gpu.think[(count * FOUNDERS,)](worlds.state, laws, num_warps=2)
            worlds["senses"][..., :ACTIONS] = worlds["outputs"]
        torch.cuda.synchronize()

    return _race("controller step", step, count * FOUNDERS, False, device)


def tick_race(count: int, plasticity: bool, device: torch.device) -> Race:
    worlds = _worlds(count, Laws.of(WORLD)._replace(learns=int(plasticity)), device)
    worlds.advance(TICKS)
    counted, living = worlds.copies(), worlds.state.keys.new_zeros(())
    for _ in range(TICKS):
        living += counted.alive.sum()
        counted.advance(1)
    organisms = round(int(living) / TICKS)

    def live() -> None:
        own = worlds.copies()
        own.advance(TICKS)
        own.alive.sum().item()

    name = f"whole tick{'' if plasticity else ' without plasticity'}"
    return _race(name, live, organisms, plasticity, device)


def _worlds(count: int, laws: Laws, device: torch.device) -> Worlds:
    seeds = list(range(count))
    founders = torch.stack([founder_genomes(seed, FOUNDERS) for seed in seeds])
    with computing_on(Hardware.model_validate({"device": device.type})) as backend:
        return Worlds.stocked(founders, laws, seeds, "main", backend)


def _race(name: str, run: Run, organisms: int, learns: bool, device: torch.device) -> Race:
    def contenders() -> dict[str, Run | Part]:
        weights = founder_genomes(0, organisms)[:, :WEIGHTS]
        return {"leeway": run, "jax": _jax(weights), "torch": _torch(weights.to(device))}

    # Every tick reads all weights, and with learning their traces too.
    limit = organisms * limits.readings((1 + learns) * organisms * WEIGHTS, device)
    return Race(
        f"{name}, {organisms} organisms",
        "organism-ticks",
        organisms * TICKS,
        limit,
        contenders,
    )


@numba.njit(error_model="numpy", fastmath={"contract"})
def _steps(s: State, laws: Laws) -> None:
    living, scratch = np.arange(len(s.energy)), aligned_zeros(*SCRATCH)
    for _ in range(TICKS):
        think(s, laws, living, scratch)
        for slot in living:
            store(s.senses, slot * SENSES, _load_outputs(s.outputs, slot * ACTIONS))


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
