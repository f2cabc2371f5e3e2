"""Running trials of one seed's network in several cells, which share every random number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from leeway.compute.streams import Stream
from leeway.decision.models.network import Cells, Network
from leeway.decision.settings import Battery, Task

STRETCH = 10  # the most steps between renormalisations of a tangent
FLOATS_A_CELL = 2**22  # trials are split so that a cell's state is no larger


@dataclass(frozen=True)
class Trials:
    """Some of the numbered trials of a set. A trial's draws depend only on its number."""

    network: Network
    task: Task
    cells: Cells
    seed: int | list[int]  # a list has a seed for each cell, as the network then must
    name: str
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def steps(self, time: float) -> int:
        return round(time / self.task.dt)

    def stream(self, purpose: str) -> Stream:
        device = self.cells.gains.device
        return Stream(self.seed, f"{self.name} {purpose}", device, skip=self.numbers.start)

    def normal(self, purpose: str) -> Tensor:
        """A (cell, trial, unit) draw that is the same in every cell of a seed."""
        draw = self.stream(purpose).normal(len(self), self.network.units)
        return draw.expand(len(self.cells), -1, -1).contiguous()

    @cached_property
    def sides(self) -> Tensor:
        """+1 or -1, in turn."""
        return 1.0 - 2 * (self._numbers % 2).float()

    @cached_property
    def coherences(self) -> Tensor:
        """Each coherence in turn, once for each side."""
        levels = self.cells.gains.new_tensor(self.task.coherences)
        return levels[self._numbers // 2 % len(levels)]

    @cached_property
    def settled(self) -> Tensor:
        """The state that every experiment starts from. Clone it."""
        state = self.normal("start")
        self.finish(state, self.silence(self.task.settle_time), "settle")
        return state

    def silence(self, time: float) -> Tensor:
        return self.cells.gains.new_zeros(self.steps(time), len(self))

    def evidence(self, signed_coherences: Tensor, purpose: str) -> Tensor:
        """(step, trial) input for the length of a trial; (step, seed, trial) for many seeds."""
        frames = round(self.task.trial_time / self.task.frame_time)
        draws = self.stream(purpose).uniform(len(self), frames).movedim(-1, 0)
        signs = 2 * (draws < (1 + signed_coherences) / 2).float() - 1
        held = self.steps(self.task.frame_time)
        return (self.task.frame_size * signs).repeat_interleave(held, 0).contiguous()

    def run(
        self,
        state: Tensor,
        evidence: Tensor,
        purpose: str,
        stops: list[int],
        tangent: Tensor | None = None,
    ) -> Iterator[int]:
        """Advance the state in place, pausing after each of `stops` steps.

        Runs with the same purpose get the same noise.
        """
        stream, now = self.stream(f"{purpose} noise"), 0
        shape = len(self), self.network.units
        no_noise = None if self._noisy else state.new_zeros(STRETCH, *shape)
        for stop in stops:
            for start in range(now, stop, STRETCH):
                steps = range(start, min(start + STRETCH, stop))
                noise = (
                    stream.normal_at(steps, *shape) if no_noise is None else no_noise[: len(steps)]
                )
                self.network.advance(
                    self.cells, state, evidence[start : steps.stop], noise, tangent
                )
            now = stop
            yield stop

    def finish(self, state: Tensor, evidence: Tensor, purpose: str) -> None:
        next(self.run(state, evidence, purpose, [len(evidence)]))

    @cached_property
    def _noisy(self) -> bool:
        return bool(self.cells.noises.any())

    @property
    def _numbers(self) -> Tensor:
        return torch.arange(self.numbers.start, self.numbers.stop, device=self.cells.gains.device)


def in_parts(
    network: Network, task: Task, cells: Cells, seed: int, name: str, count: int
) -> Iterator[Trials]:
    """`count` trials, as many at a time as memory allows."""
    size = trials_at_once(network)
    for start in range(0, count, size):
        yield Trials(network, task, cells, seed, name, range(start, min(start + size, count)))


def cell_groups(network: Network, task: Task, cells: Cells, trials: int) -> list[Cells]:
    """As many cells at a time as memory allows, with room for any readout's regression."""
    regression = 8 * network.units if isinstance(task, Battery) else 0
    floats = network.units * max(min(trials, trials_at_once(network)), regression)
    return cells.split(max(1, floats_at_once(cells.gains.device) // floats))


def floats_at_once(device: torch.device) -> int:
    """The most state to hold. A job needs some five such arrays, and four jobs may share a GPU."""
    if device.type != "cuda":
        return 2**24
    return torch.cuda.get_device_properties(device).total_memory // 4 // 64


def evenly(total: int, count: int) -> list[int]:
    """Up to `count` evenly spaced stops, the last at `total`."""
    return sorted({-(-total * (k + 1) // count) for k in range(count)})


def trials_at_once(network: Network) -> int:
    # More would be no faster, and a stretch's noise would outgrow a CPU's cache.
    return max(1, min(FLOATS_A_CELL // network.units, 2**11))
