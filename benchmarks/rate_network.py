"""Stepping noisy rate networks over the study's grid. One draw of noise serves every cell."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

import leeway
from benchmarks import limits
from benchmarks.timing import Part, Race, Run
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.rate import random_coupling, random_input_weights
from leeway.decision.settings import Grid

DT = 0.1
GRID = Grid(gains=Grid().gains[:12])  # 96 cells, as in every release's figures
GAINS, NOISES = (
    axis.reshape(-1, 1, 1).astype(np.float32) for axis in np.meshgrid(GRID.gains, GRID.noises)
)


def race(units: int, seeds: int, trials: int, steps: int, device: torch.device) -> Race:
    def contenders() -> dict[str, Run | Part]:
        network = {"kind": "random", "units": units}
        # On a CPU the peers are slow and steady, so a share of the steps gives their rate.
        few = max(10, steps // 4) if device.type == "cpu" else steps
        return {
            "leeway": partial(
                leeway.simulate,
                network,
                seeds=seeds,
                gains=GRID.gains,
                trials=trials,
                steps=steps,
                device=device.type,
            ),
            "jax": (_jax(units, seeds, trials, few), few / steps),
            "torch": (_torch(units, seeds, trials, few, device), few / steps),
        }

    return Race(
        f"rate network, {units} units",
        "trial-steps",
        seeds * len(GAINS) * trials * steps,
        limits.peak_flops(device) / (2 * units**2),
        contenders,
    )


def _torch(units: int, seeds: int, trials: int, steps: int, device: torch.device) -> Run:
    gains, noises = torch.tensor(GAINS, device=device), torch.tensor(NOISES, device=device)
    circuits = [
        Circuit(random_coupling(s, units).to(device), random_input_weights(s, units).to(device), DT)
        for s in range(seeds)
    ]
    silence = torch.zeros(trials, 1, device=device)

    def run() -> None:
        for circuit in circuits:
            x = torch.randn(trials, units, device=device).repeat(len(gains), 1, 1)
            for _ in range(steps):
                x = circuit.step(x, gains, silence, noises * torch.randn_like(x[0]))
            x.cpu()

    return run


def _jax(units: int, seeds: int, trials: int, steps: int) -> Run:
    couplings = jnp.stack([random_coupling(seed, units).T.numpy() for seed in range(seeds)])

    @jax.jit
    @jax.vmap
    def rollout(coupling: Any, key: Any) -> Any:
        def step(x: Any, key: Any) -> Any:
            kick = math.sqrt(2 * DT) * NOISES * jax.random.normal(key, x.shape[1:])
            return x + DT * (GAINS * (jnp.tanh(x) @ coupling) - x) + kick, None

        start = jnp.tile(jax.random.normal(key, (trials, units)), (len(GAINS), 1, 1))
        return jax.lax.scan(step, start, jax.random.split(key, steps))[0]

    return lambda: np.asarray(rollout(couplings, jax.random.split(jax.random.key(0), seeds)))
