"""The job that teaches the rate network a task, by backpropagation through time."""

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
from leeway.decision.engines.unrolled import LAST_STATE
from leeway.decision.measures.trials import Trials
from leeway.decision.models.network import Cells
from leeway.decision.models.rate import RateNetwork, random_coupling, random_input_weights
from leeway.decision.networks.trained import Trained
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Task, task_of
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves

_EXAM_BATCHES = 4


def teach(
    *, source: Trained, procedure: Procedure, seeds: list[int], hardware: Hardware, saves: Saves
) -> xr.Dataset:
    task = task_of(procedure)
    with computing_on(hardware) as backend, progress("teaching", len(seeds), "seed") as bar:
        shape = source.units, source.batch_trials
        backend.vet(group_rehearsals(*shape, procedure.dt, backend.device, task.channels))
        # On a GPU seeds learn together, in groups whose size, and so rounding, ignores the block.
        steps = task.lead + round(procedure.trial_time / procedure.dt) + task.tail
        fitting = max(1, 2**27 // (math.prod(shape) * steps))
        size = min(16, fitting) if backend.device.type == "cuda" else 1
        groups = _seated(seeds, size)
        done = [[part.cpu() for part in group] for group in saves.restore(backend) or []]
        for group in groups[len(done) :]:
            pupils = _Pupils(source, task, procedure, [seed or 0 for seed in group], backend)
            done.append(_taught(pupils, torch.tensor([seed is not None for seed in group])))
            bar.update(size - group.count(None))
            if saves.is_due():
                saves.save(backend, len(done), done)
    seats = [seed for group in groups for seed in group]
    rows = [seats.index(seed) for seed in seeds]
    coupling, input_weights, readout, accuracy, losses = (
        torch.cat(parts)[rows] for parts in zip(*done, strict=True)
    )
    return xr.Dataset(
        {
            "coupling": quantity("seed target source", coupling, "learned recurrent weights"),
            "input_weights": quantity(
                "seed channel target", input_weights, "learned input weights"
            ),
            "readout_weights": quantity("seed source", readout[..., 0], "learned readout"),
            "learning_loss": quantity("seed update", losses, "cross-entropy while learning", "nat"),
            "taught_accuracy": quantity("seed", accuracy, "accuracy in the last exam"),
        },
        {"seed": quantity("seed", seeds, "seed")},
        provenance(**backend.origin()),
    )


def _seated(seeds: list[int], size: int) -> list[tuple[int | None, ...]]:
    """Groups in which a seed always has the same seat, since rounding follows alignment."""
    return list(zip_longest(*([s for s in seeds if s % size == seat] for seat in range(size))))


class _Pupils:
    """The networks of some seeds, which learn side by side."""

    def __init__(
        self, source: Trained, task: Task, procedure: Procedure, seeds: list[int], backend: Backend
    ) -> None:
        self.source, self.task, self.procedure = source, task, procedure
        self.seeds, self.backend = seeds, backend
        units, spread = source.units, 1 / math.sqrt(source.units)
        self.weights = [
            torch.stack(each).to(backend.device).requires_grad_()
            for each in (
                [random_coupling(seed, units) for seed in seeds],
                [random_input_weights(seed, units, task.channels) for seed in seeds],
                [spread * Stream(seed, "readout").normal(units, 1) for seed in seeds],
            )
        ]
        # A step on every entry of the coupling moves its modes sqrt(units) times as far.
        rates = [source.learning_rate * scale for scale in (spread**2 * 4, 1, spread)]
        self.adam = torch.optim.Adam(
            [{"params": [w], "lr": rate} for w, rate in zip(self.weights, rates, strict=True)]
        )
        ones = self.weights[0].new_ones(len(seeds))
        self.cells = Cells(ones, source.learning_noise * ones)

    @torch.enable_grad()
    def learn(self, update: int) -> Tensor:
        """One step of Adam. Returns each seed's loss."""
        trials = self._trials(f"lesson {update}")
        inputs = trials.shown(trials.signed_coherences, "frames")
        loss = torch.nn.functional.softplus(-self._margins(trials, inputs)).mean(1)
        self.adam.zero_grad()
        loss.sum().backward()
        _clip([w.grad for w in self.weights if w.grad is not None])
        self.adam.step()
        self.weights[0].detach().diagonal(dim1=1, dim2=2).zero_()
        return loss.detach()

    @torch.no_grad()
    def examine(self, lesson: int) -> Tensor:
        """Each seed's accuracy at the strongest coherence, on fresh trials.

        Any distractor is as strong, and opposed. At random, it could be ignored at little cost.
        """
        right = []
        for batch in range(_EXAM_BATCHES):
            trials = self._trials(f"exam {lesson} {batch}")
            signed = max(self.procedure.coherences) * trials.sides
            inputs = trials.shown(signed, "frames", distractions=-signed)
            right.append(self._margins(trials, inputs) > 0)
        return torch.cat(right, 1).float().mean(1)

    def _trials(self, name: str) -> Trials:
        coupling, input_weights, _ = (each.detach() for each in self.weights)
        network = RateNetwork(Circuit(coupling, input_weights, self.procedure.dt), self.backend)
        batch = range(self.source.batch_trials)
        return Trials(network, self.task, self.procedure, self.cells, self.seeds, name, batch)

    def _margins(self, trials: Trials, inputs: Tensor) -> Tensor:
        """(seed, trial) readouts at the end, above 0 where they are right."""
        coupling, input_weights, readout = self.weights
        noise = trials.stream("noise").normal_at(range(len(inputs)), len(trials), self.source.units)
        noise *= self.source.learning_noise
        circuit = Circuit(coupling, input_weights, self.procedure.dt)
        x = LAST_STATE.on(self.backend.engine)(circuit, trials.settled, inputs, noise)
        return trials.sides * (x.tanh() @ readout)[..., 0]


def _taught(pupils: _Pupils, learning: Tensor) -> list[Tensor]:
    """The weights, accuracy and losses of each seed, as they were when it passed its exam."""
    source, count = pupils.source, len(learning)
    losses = torch.full((count, source.max_lessons, source.updates), torch.nan, dtype=torch.float32)
    kept = [each.detach().cpu().clone() for each in pupils.weights] + [losses.new_zeros(count)]
    for lesson in range(source.max_lessons):
        updates = range(lesson * source.updates, (lesson + 1) * source.updates)
        losses[learning, lesson] = torch.stack(list(map(pupils.learn, updates)), 1).cpu()[learning]
        for own, now in zip(kept, [*pupils.weights, pupils.examine(lesson)], strict=True):
            own[learning] = now.detach().cpu()[learning]
        learning = learning & (kept[-1] < source.target_accuracy)
        if not learning.any():
            break
    return [*kept, losses.flatten(1)]


def _clip(gradients: list[Tensor]) -> None:
    """Hold each seed's gradient to length 1. Near chaos one batch's can be enormous."""
    length = torch.stack([g.square().sum((1, 2)) for g in gradients]).sum(0).sqrt()
    for gradient in gradients:
        gradient /= length.clamp(min=1)[:, None, None]
