"""The job that teaches the rate network the evidence task, by backpropagation through time."""

import math

import torch
import xarray as xr
from torch import Tensor

from leeway.compute.devices import Backend, computing_on
from leeway.compute.progress import progress
from leeway.compute.streams import Stream
from leeway.config.base import Hardware
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.measures.trials import Trials
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import RateNetwork, random_coupling, random_input_weights
from leeway.decision.networks.trained import Trained
from leeway.decision.settings import Task
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves


def teach(
    *, source: Trained, task: Task, seeds: list[int], hardware: Hardware, saves: Saves
) -> xr.Dataset:
    with computing_on(hardware) as backend, progress("teaching", len(seeds), "seed") as bar:
        # On a GPU seeds learn together, in groups whose size, and so rounding, ignores the block.
        floats = source.units * source.batch_trials * round(task.trial_time / task.dt)
        size = min(16, max(1, 2**27 // floats)) if backend.device.type == "cuda" else 1
        groups = [[part.cpu() for part in group] for group in saves.restore(backend) or []]
        for at in range(sum(len(group[0]) for group in groups), len(seeds), size):
            own = seeds[at : at + size]
            learned = _teach_group(source, task, own + own[:1] * (size - len(own)), backend)
            groups.append([values[: len(own)].detach().cpu() for values in learned])
            bar.update(len(own))
            if saves.is_due():
                saves.save(backend, at, groups)
    coupling, input_weights, losses = map(torch.cat, zip(*groups, strict=True))
    return xr.Dataset(
        {
            "coupling": quantity("seed target source", coupling, "learned recurrent weights"),
            "input_weights": quantity("seed target", input_weights[:, 0], "learned input weights"),
            "learning_loss": quantity("seed update", losses, "cross-entropy while learning", "nat"),
        },
        {"seed": quantity("seed", seeds, "seed")},
        provenance(**backend.origin() | {"engine": "torch"}),
    )


@torch.enable_grad()
def _teach_group(
    source: Trained, task: Task, seeds: list[int], backend: Backend
) -> tuple[Tensor, Tensor, Tensor]:
    units, device = source.units, backend.device
    spread = 1 / math.sqrt(units)
    coupling, input_weights, readout = weights = [
        torch.stack(each).to(device).requires_grad_()
        for each in (
            [random_coupling(seed, units) for seed in seeds],
            [random_input_weights(seed, units) for seed in seeds],
            [spread * Stream(seed, "readout").normal(units, 1) for seed in seeds],
        )
    ]
    # A step on every entry of the coupling moves its modes sqrt(units) times as far.
    rates = [source.learning_rate * scale for scale in (spread**2 * 4, 1, spread)]
    adam = torch.optim.Adam(
        [{"params": [w], "lr": rate} for w, rate in zip(weights, rates, strict=True)]
    )
    cell = Cells(coupling.new_ones(1), coupling.new_full((1,), source.learning_noise))

    losses = []
    for update in range(source.updates):
        circuit = Circuit(coupling, input_weights, task.dt)
        batches = [
            _batch(circuit, index, source, task, cell, seed, update, backend)
            for index, seed in enumerate(seeds)
        ]
        x, sides, evidence, noise = map(torch.stack, zip(*batches, strict=True))
        for shown, draw in zip(evidence.unbind(1), noise.unbind(1), strict=True):
            x = circuit.step(x, 1, shown, source.learning_noise * draw)
        loss = torch.nn.functional.softplus(-sides * (x.tanh() @ readout)[..., 0]).mean(1)

        adam.zero_grad()
        loss.sum().backward()
        _clip([w.grad for w in weights if w.grad is not None])
        adam.step()
        coupling.detach().diagonal(dim1=1, dim2=2).zero_()
        losses.append(loss.detach())
    return coupling, input_weights, torch.stack(losses, 1)


def _batch(
    circuit: Circuit,
    index: int,
    source: Trained,
    task: Task,
    cell: Cells,
    seed: int,
    update: int,
    backend: Backend,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Fresh trials for one seed: settled states, sides, evidence and noise."""
    own = Circuit(circuit.coupling[index].detach(), circuit.input_weights[index].detach(), task.dt)
    numbers = range(source.batch_trials)
    trials = Trials(RateNetwork(own, backend.engine), task, cell, seed, f"lesson {update}", numbers)
    evidence = trials.evidence(trials.sides * trials.coherences, "frames")
    noise = trials.stream("noise").normal_at(range(len(evidence)), len(trials), source.units)
    return trials.settled[0], trials.sides, evidence, noise


def _clip(gradients: list[Tensor]) -> None:
    """Hold each seed's gradient to length 1. Near chaos one batch's can be enormous."""
    length = torch.stack([g.square().sum((1, 2)) for g in gradients]).sum(0).sqrt()
    for gradient in gradients:
        gradient /= length.clamp(min=1)[:, None, None]
