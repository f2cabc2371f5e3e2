"""The job that teaches the rate network the evidence task, by backpropagation through time."""

import math
from itertools import zip_longest

import torch
import xarray as xr
from torch import Tensor

from leeway.compute.devices import Backend, computing_on
from leeway.compute.progress import progress
from leeway.compute.streams import Stream
from leeway.config.base import Hardware
from leeway.decision.engines.stretch import group_rehearsals
from leeway.decision.engines.stretch_torch import Circuit
from leeway.decision.measures.trials import Trials
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import RateNetwork, random_coupling, random_input_weights
from leeway.decision.networks.trained import Trained
from leeway.decision.settings import Procedure
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves


def teach(
    *, source: Trained, procedure: Procedure, seeds: list[int], hardware: Hardware, saves: Saves
) -> xr.Dataset:
    with computing_on(hardware) as backend, progress("teaching", len(seeds), "seed") as bar:
        backend.vet(
            group_rehearsals(source.units, source.batch_trials, procedure.dt, backend.device)
        )
        # On a GPU seeds learn together, in groups whose size, and so rounding, ignores the block.
        floats = source.units * source.batch_trials * round(procedure.trial_time / procedure.dt)
        size = min(16, max(1, 2**27 // floats)) if backend.device.type == "cuda" else 1
        groups = _seated(seeds, size)
        done = [[part.cpu() for part in group] for group in saves.restore(backend) or []]
        for group in groups[len(done) :]:
            learned = _teach_group(source, procedure, [seed or 0 for seed in group], backend)
            done.append([values.detach().cpu() for values in learned])
            bar.update(size - group.count(None))
            if saves.is_due():
                saves.save(backend, len(done), done)
    seats = [seed for group in groups for seed in group]
    rows = [seats.index(seed) for seed in seeds]
    coupling, input_weights, readout, losses = (
        torch.cat(parts)[rows] for parts in zip(*done, strict=True)
    )
    return xr.Dataset(
        {
            "coupling": quantity("seed target source", coupling, "learned recurrent weights"),
            "input_weights": quantity("seed target", input_weights[:, 0], "learned input weights"),
            "readout_weights": quantity("seed source", readout[..., 0], "learned readout"),
            "learning_loss": quantity("seed update", losses, "cross-entropy while learning", "nat"),
        },
        {"seed": quantity("seed", seeds, "seed")},
        provenance(**backend.origin()),
    )


def _seated(seeds: list[int], size: int) -> list[tuple[int | None, ...]]:
    """Groups in which a seed always has the same seat, since rounding follows alignment."""
    return list(zip_longest(*([s for s in seeds if s % size == seat] for seat in range(size))))


@torch.enable_grad()
def _teach_group(
    source: Trained, procedure: Procedure, seeds: list[int], backend: Backend
) -> tuple[Tensor, ...]:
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
    cells = Cells(
        coupling.new_ones(len(seeds)), coupling.new_full((len(seeds),), source.learning_noise)
    )

    losses = []
    for update in range(source.updates):
        network = RateNetwork(
            Circuit(coupling.detach(), input_weights.detach(), procedure.dt), backend
        )
        trials = Trials(
            network, procedure, cells, seeds, f"lesson {update}", range(source.batch_trials)
        )
        x = _follow_evidence(Circuit(coupling, input_weights, procedure.dt), trials, source)
        loss = torch.nn.functional.softplus(-trials.sides * (x.tanh() @ readout)[..., 0]).mean(1)

        adam.zero_grad()
        loss.sum().backward()
        _clip([w.grad for w in weights if w.grad is not None])
        adam.step()
        coupling.detach().diagonal(dim1=1, dim2=2).zero_()
        losses.append(loss.detach())
    return coupling, input_weights, readout, torch.stack(losses, 1)


def _follow_evidence(circuit: Circuit, trials: Trials, source: Trained) -> Tensor:
    """The (seed, trial, unit) states at the trials' end, with gradients back to their start."""
    x, time = trials.settled, trials.procedure.trial_time
    evidence = trials.evidence(trials.signed_coherences, "frames", time)
    noise = trials.stream("noise").normal_at(range(len(evidence)), len(trials), source.units)
    noise *= source.learning_noise
    if x.is_cuda:  # where launching an operator takes longer than its work
        return circuit.steps(x, evidence, noise)
    for shown, draw in zip(evidence, noise, strict=True):
        x = circuit.step(x, 1, shown, draw)
    return x


def _clip(gradients: list[Tensor]) -> None:
    """Hold each seed's gradient to length 1. Near chaos one batch's can be enormous."""
    length = torch.stack([g.square().sum((1, 2)) for g in gradients]).sum(0).sqrt()
    for gradient in gradients:
        gradient /= length.clamp(min=1)[:, None, None]
