"""Inputs for the kernels, shared by the parity tests and the compilation check."""

import numpy as np
import torch

from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import random_coupling, random_input_weights
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.evolution.worlds.state import Laws
from leeway.training.engines.problem import Problem
from leeway.training.models.perceptron import Perceptron
from leeway.training.settings import Regimen


def problem(widths, rows, batch_size=64, device=CPU, dropout=(0, 0.3), **network):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(rows, widths[0])), rng.normal(size=(rows, widths[-1]))
    if network.get("classifies"):
        y = np.eye(widths[-1])[y.argmax(1)]
    x, y = (torch.tensor(each, dtype=torch.float32, device=device) for each in (x, y))
    regimen = Regimen(
        batch_size=batch_size, dropout=dropout, learning_rate=0.003, betas=(0.8, 0.99)
    )
    return Problem(Perceptron(widths, **network), regimen, x, y)


def stretch(units, trials, steps, tangent, device=CPU, channels=1):
    """The arguments of a rate network's `advance`."""
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator).to(device)

    weights = (
        random_coupling(0, units).to(device),
        random_input_weights(0, units, channels).to(device),
    )
    cells = Cells(*torch.tensor([[0.5, 3.0], [0.7, 0.0]], device=device))
    state, evidence, noise = (
        2 * draw(2, trials, units),
        draw(steps, trials, channels),
        draw(steps, trials, units),
    )
    return (
        Circuit(*weights, 0.1),
        cells,
        state,
        evidence,
        noise,
        draw(2, trials, units) if tangent else None,
    )


def worlds(seeds=(0, 1), founders=64, device=CPU, engine="numba", **habitat):
    genomes = torch.stack([founder_genomes(seed, founders) for seed in seeds])
    laws = Laws.of(Habitat(**{"size": 16, "slots_per_cell": 0.5} | habitat))
    return Worlds.stocked(genomes, laws, list(seeds), "main", Backend(device, engine))
