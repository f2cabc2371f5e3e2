"""Running trials of one seed's network in several cells, which share every random number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from leeway.compute.kernels.arithmetic import stream_key
from leeway.compute.streams import Stream
from leeway.decision.models.network import Cells, Network
from leeway.decision.settings import Battery, Procedure
from leeway.decision.tasks.task import Stimulus, Task

STRETCH = 10  # the most steps between renormalisations of a tangent
FLOATS_A_CELL = 2**22  # trials are split so that a cell's state is no larger
_MOST_TRIALS = 2**11  # more at once would be no faster


@dataclass(frozen=True)
class Trials:
    """Some of the numbered trials of a set. A trial's draws depend only on its number."""

    network: Network
    task: Task
    procedure: Procedure
    cells: Cells
    seed: int | list[int]  # a list has a seed for each cell, as the network then must
    name: str = ""
    numbers: range = range(0)  # with none, it is a bench from which to take others
    starts: Tensor | None = None  # (cell, trial, unit); without them, each trial settles its own
    given_cues: Tensor | None = None  # (trial,), with which those states settled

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

    def in_turn(self, count: int) -> Tensor:
        """The whole numbers below `count`, again and again."""
        numbers = torch.arange(
            self.numbers.start, self.numbers.stop, device=self.cells.gains.device
        )
        return numbers % count

    @cached_property
    def sides(self) -> Tensor:
        """+1 or -1, in turn."""
        return 1.0 - 2 * self.in_turn(2).float()

    @cached_property
    def signed_coherences(self) -> Tensor:
        """Each coherence in turn, once for each side."""
        return self._conditions[self.in_turn(len(self._conditions))]

    def distractions(self, purpose: str) -> Tensor:
        """The distractor's signed coherence: any of the evidence's, at random."""
        return self._conditions[self.picks(f"{purpose} distraction", len(self._conditions))]

    @cached_property
    def cues(self) -> Tensor:
        """+1 or -1, at random. Seeds that settle together share their inputs, and so these."""
        if self.given_cues is not None:
            return self.given_cues
        own = replace(self, seed=0) if isinstance(self.seed, list) else self
        return 1.0 - 2 * own.picks("cue", 2).float()

    @cached_property
    def settled(self) -> Tensor:
        """The state that every experiment starts from. Clone it."""
        if self.starts is not None:
            return self.starts
        state = self.unsettled()
        self.finish(state, self.settling(), "settle")
        return state

    def unsettled(self) -> Tensor:
        if self.network.start is None:
            return self.normal("start")
        return self.network.start.to(self.cells.gains.device).repeat(len(self.cells), len(self), 1)

    def settling(self) -> Tensor:
        """The inputs before a trial. A network that has a start of its own needs none."""
        return self.rest(self.procedure.settle_time if self.network.start is None else 0)

    def rest(self, time: float) -> Tensor:
        if self.task.rests_at_zero:
            return self.cells.gains.new_zeros(self.steps(time), len(self), self.task.channels)
        return self.presented(self.no_evidence(time), "rest")[: self.steps(time)]

    def in_parts(self, name: str, numbers: range) -> Iterator["Trials"]:
        """Other trials on this bench, as many at a time as memory allows."""
        size = trials_at_once(self.network)
        for start in range(0, len(numbers), size):
            yield replace(self, name=name, numbers=numbers[start : start + size])

    def among(self, cells: Tensor) -> "Trials":
        """The same trials in the cells with these indices."""
        own = Cells(self.cells.gains[cells], self.cells.noises[cells])
        return replace(self, cells=own, starts=self.settled[cells])

    def lending_to(self, name: str, numbers: range) -> Iterator["Trials"]:
        """Other trials, each of which starts from one of these trials' settled states.

        The state, with its cue, is drawn at random, so that it says nothing of the trial's side.
        """
        for others in self.in_parts(name, numbers):
            drawn = others.picks("start", len(self))
            yield replace(others, starts=self.settled[:, drawn], given_cues=self.cues[drawn])

    def frames(self, signed_coherences: Tensor, purpose: str, time: float) -> Tensor:
        """(frame, trial) signs; (frame, seed, trial) for many seeds."""
        count = -(-self.steps(time) // self.steps(self.procedure.frame_time))
        draws = self.stream(purpose).uniform(len(self), count).movedim(-1, 0)
        return 2 * (draws < (1 + signed_coherences) / 2).float() - 1

    def no_evidence(self, time: float) -> Tensor:
        return self.cells.gains.new_zeros(self.steps(time), len(self))

    def shown(
        self,
        signed_coherences: Tensor,
        purpose: str,
        time: float | None = None,
        distractions: Tensor | None = None,
    ) -> Tensor:
        """The task's inputs, for evidence that lasts `time` or else as long as in a trial."""
        time, distractor = time or self.procedure.trial_time, None
        if self.task.has_distractor:
            signed = self.distractions(purpose) if distractions is None else distractions
            distractor = self._held(self.frames(signed, f"{purpose} distractor", time), time)
        evidence = self._held(self.frames(signed_coherences, purpose, time), time)
        return self.presented(evidence, purpose, distractor)

    def presented(self, evidence: Tensor, purpose: str, distractor: Tensor | None = None) -> Tensor:
        """The task's (step, trial, channel) inputs, for (step, trial) evidence."""
        seeds = self.seed if isinstance(self.seed, list) else [self.seed]
        keys = [
            stream_key(seed, f"{self.name} {purpose} {self.numbers.start}")[0] for seed in seeds
        ]
        distractor = torch.zeros_like(evidence) if distractor is None else distractor
        return self.task.inputs(Stimulus(evidence, distractor, self.cues, keys)).contiguous()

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

    @cached_property
    def _conditions(self) -> Tensor:
        signed = [side * level for level in self.procedure.coherences for side in (1, -1)]
        return self.cells.gains.new_tensor(signed)

    def _held(self, frames: Tensor, time: float) -> Tensor:
        held = self.steps(self.procedure.frame_time)
        return (self.procedure.frame_size * frames).repeat_interleave(held, 0)[: self.steps(time)]

    def _noises(self, purpose: str, steps: int, span: int) -> Iterator[Tensor]:
        """(step, trial, unit) draws, for `span` steps at a time."""
        shape = len(self), self.network.units
        if not self.noisy:
            yield from [self.cells.gains.new_zeros(min(span, steps), *shape)] * -(-steps // span)
            return
        stream = self.stream(f"{purpose} noise")
        for start in range(0, steps, span):
            yield stream.normal_at(range(start, min(start + span, steps)), *shape)


def frame_stops(task: Task, procedure: Procedure) -> list[int]:
    """The steps of a trial after which it is read: each frame's time from the evidence on."""
    frame = round(procedure.frame_time / procedure.dt)
    end = task.lead + round(procedure.trial_time / procedure.dt) + task.tail
    return [*range(task.lead + frame, end, frame), end]


def frame_times(task: Task, procedure: Procedure) -> np.ndarray:
    """The same, as times since the evidence began."""
    return ((np.array(frame_stops(task, procedure)) - task.lead) * procedure.dt).round(9)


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
