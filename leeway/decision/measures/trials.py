"""Running trials of one seed's network in several cells, which share every random number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from leeway.compute.streams import Stream
from leeway.decision.models.network import Cells, Network
from leeway.decision.settings import Battery, Procedure

STRETCH = 10  # the most steps between renormalisations of a tangent
FLOATS_A_CELL = 2**22  # trials are split so that a cell's state is no larger
_MOST_TRIALS = 2**11  # more at once would be no faster


@dataclass(frozen=True)
class Trials:
    """Some of the numbered trials of a set. A trial's draws depend only on its number."""

    network: Network
    procedure: Procedure
    cells: Cells
    seed: int | list[int]  # a list has a seed for each cell, as the network then must
    name: str
    numbers: range
    starts: Tensor | None = None  # (cell, trial, unit); without them, each trial settles its own

    def __len__(self) -> int:
        return len(self.numbers)

    def steps(self, time: float) -> int:
        return round(time / self.procedure.dt)

    def stream(self, purpose: str) -> Stream:
        device = self.cells.gains.device
        return Stream(self.seed, f"{self.name} {purpose}", device, skip=self.numbers.start)

    def normal(self, purpose: str) -> Tensor:
        """A (cell, trial, unit) draw that is the same in every cell of a seed."""
        draw = self.stream(purpose).normal(len(self), self.network.units)
        return draw.expand(len(self.cells), -1, -1).contiguous()

    def picks(self, purpose: str, count: int) -> Tensor:
        """For each trial, a random whole number below `count`."""
        return (count * self.stream(purpose).uniform(len(self)).double()).long()

    def in_turn(self, count: int, each: int = 1) -> Tensor:
        """The whole numbers below `count`, again and again, with `each` trials for each."""
        numbers = torch.arange(
            self.numbers.start, self.numbers.stop, device=self.cells.gains.device
        )
        return numbers // each % count

    @cached_property
    def sides(self) -> Tensor:
        """+1 or -1, in turn."""
        return 1.0 - 2 * self.in_turn(2).float()

    @cached_property
    def signed_coherences(self) -> Tensor:
        """Each coherence in turn, once for each side."""
        levels = self.cells.gains.new_tensor(self.procedure.coherences)
        return self.sides * levels[self.in_turn(len(levels), each=2)]

    @cached_property
    def settled(self) -> Tensor:
        """The state that every experiment starts from. Clone it."""
        if self.starts is not None:
            return self.starts
        state = self.normal("start")
        self.finish(state, self.silence(self.procedure.settle_time), "settle")
        return state

    def among(self, cells: Tensor) -> "Trials":
        """The same trials in the cells with these indices."""
        own = Cells(self.cells.gains[cells], self.cells.noises[cells])
        return replace(self, cells=own, starts=self.settled[cells])

    def lending_to(self, name: str, numbers: range) -> Iterator["Trials"]:
        """Other trials, each of which starts from one of these trials' settled states.

        The state is drawn at random, so that it says nothing of the trial's side.
        """
        for part in _parts(numbers, self.network):
            others = replace(self, name=name, numbers=part)
            yield replace(others, starts=self.settled[:, others.picks("start", len(self))])

    def silence(self, time: float) -> Tensor:
        return self.cells.gains.new_zeros(self.steps(time), len(self))

    def evidence(self, signed_coherences: Tensor, purpose: str, time: float) -> Tensor:
        """(step, trial) input; (step, seed, trial) for many seeds."""
        steps, held = self.steps(time), self.steps(self.procedure.frame_time)
        draws = self.stream(purpose).uniform(len(self), -(-steps // held)).movedim(-1, 0)
        signs = 2 * (draws < (1 + signed_coherences) / 2).float() - 1
        return (self.procedure.frame_size * signs).repeat_interleave(held, 0)[:steps].contiguous()

    def run(
        self,
        state: Tensor,
        inputs: Tensor,
        purpose: str,
        stops: list[int],
        tangent: Tensor | None = None,
    ) -> Iterator[int]:
        """Advance the state in place, pausing after each of `stops` steps.

        Runs with the same purpose get the same noise.
        """
        # A CPU needs a stretch's noise to stay in its cache, and a GPU needs few launches.
        span = max(STRETCH, (25_600 if state.is_cuda else 2560) // max(16, self.network.units))
        noises, now = self._noises(purpose, stops[-1], span), 0
        for stop in stops:
            while now < stop:
                if (used := now % span) == 0:
                    noise = next(noises)
                count = min(stop - now, span - used)
                shown, draws = inputs[now : now + count], noise[used : used + count]
                self.network.advance(self.cells, state, shown, draws, tangent)
                now += count
            yield stop

    def finish(self, state: Tensor, inputs: Tensor, purpose: str) -> None:
        next(self.run(state, inputs, purpose, [len(inputs)]))

    @cached_property
    def noisy(self) -> bool:
        return bool(self.cells.noises.any())

    def _noises(self, purpose: str, steps: int, span: int) -> Iterator[Tensor]:
        """(step, trial, unit) draws, for `span` steps at a time."""
        shape = len(self), self.network.units
        if not self.noisy:
            yield from [self.cells.gains.new_zeros(min(span, steps), *shape)] * -(-steps // span)
            return
        stream = self.stream(f"{purpose} noise")
        for start in range(0, steps, span):
            yield stream.normal_at(range(start, min(start + span, steps)), *shape)


def in_parts(
    network: Network, procedure: Procedure, cells: Cells, seed: int, name: str, count: int
) -> Iterator[Trials]:
    """`count` trials that settle their own states, as many at a time as memory allows."""
    for part in _parts(range(count), network):
        yield Trials(network, procedure, cells, seed, name, part)


def shares_of(count: int, trials: int) -> list[range]:
    """range(count), cut evenly into as many parts as it takes to run so many trials."""
    parts = -(-trials // _MOST_TRIALS)
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def cell_groups(network: Network, procedure: Procedure, cells: Cells, trials: int) -> list[Cells]:
    """As many cells at a time as memory allows, with room for any readout's regression."""
    regression = 8 * network.units if isinstance(procedure, Battery) else 0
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
    return max(1, min(FLOATS_A_CELL // network.units, _MOST_TRIALS))


def _parts(numbers: range, network: Network) -> list[range]:
    size = trials_at_once(network)
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
