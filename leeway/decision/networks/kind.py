"""What every kind of network provides, and the block of seeds that its jobs work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from leeway.config.base import Hardware, NonNegative
from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.decision.settings import Network, Procedure
from leeway.decision.tasks.task import name_of, task_of
from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.jobs.job import Job, Needs
from leeway.jobs.memory import Memory

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend

Maker = Callable[[int], Any]  # from a seed to its `models.network.Network`


class Size(NamedTuple):
    """What sets a network's cost."""

    units: int
    step_seconds: float  # of one trial, on a Zen 5 core


class Source(Kind):
    """Where a network comes from. Planning imports its file, so `build` imports torch itself."""

    keeps_made: ClassVar[bool] = False  # whether the dataset holds what the makers made

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        """`made` holds the results of the makers."""
        raise NotImplementedError

    def makers(self, block: "Block") -> list[Job]:
        """The jobs that make a block's networks, which its simulations wait for."""
        return []

    def studies(self, block: "Block") -> list[Job]:
        """Further jobs on all of its seeds, whose variables join its dataset."""
        return []

    def lacks_a_readout(self) -> str | None:
        """Why it has no output of its own, if it has none."""
        return "this kind of network has no output of its own"

    def time_unit(self, procedure: Procedure) -> str:
        return "tick" if procedure.dt == 1 else "tau"

    def tasks(self, procedure: Procedure) -> list[Code | Call]:
        """Those that it is put to."""
        return [procedure.task]

    def check_tasks(self, procedure: Procedure) -> None:
        """Raise ValueError for a task that does not fit. The user's own is run, to see."""
        if (task := task_of(procedure)).jitter:
            raise LeewayError(
                f"The task {name_of(procedure.task)} begins its evidence at any step from"
                f" {task.lead} to {task.lead + task.jitter}, so reaction times and horizons would"
                " be wrong. Begin at one step. Only a `taught_task` may vary it."
            )

    def try_networks(self, procedure: Procedure, seeds: list[int], needs_choice: bool) -> Size:
        """Run any code of the user's that makes them, so that planning sees what it loads."""
        return self.rough_size()

    def check_entry(self, network: Network) -> None:
        """Raise ValueError for settings of the experiment that do not suit this kind."""

    def rough_units(self) -> int:
        """The size of a rate network that is about as costly to simulate."""
        return 400

    def rough_size(self) -> Size:
        units = self.rough_units()
        return Size(units, 8e-12 * units**2 + 4e-10 * units)

    def size_in(self, block: "Block") -> Size:
        """For the forecast, where a tryout can tell better."""
        return self.rough_size()


class Rate(Source):
    input_scale: NonNegative = 1
    """A factor on the input weights. 0 cuts the network off from the evidence."""

    def check_entry(self, network: Network) -> None:
        # Euler's method turns the decay of a mode with eigenvalue -1 into growth past this step.
        gain = max([*network.gains, *(cell.gain for cell in network.fixed_points)])
        limit = min(0.5, 1.9 / (1 + gain))
        if network.dt > limit:
            raise ValueError(
                f"dt of {network.dt} is too large a step to be stable at gain "
                f"{gain:g}; set dt to at most {limit:.3g}"
            )


@dataclass(frozen=True)
class Block:
    """Some seeds of one network."""

    network: Network
    seeds: list[int]
    hardware: Hardware
    evolutions: Sequence[Job] = ()  # the jobs whose results hold evolved controllers

    @property
    def subject(self) -> str:
        return f"decision/{self.network.name}"

    @cached_property
    def size(self) -> Size:
        return self.network.of_kind.size_in(self)

    def job(
        self,
        function: str,
        needs: Needs,
        simulated_time: float,
        memory: Memory | None = None,
        **arguments: Any,
    ) -> Job:
        """A job from `runs`. `simulated_time` is the sum over one seed's trials and cells."""
        own = {"source": self.network.of_kind, "seeds": self.seeds, "hardware": self.hardware}
        return Job(
            "simulate",
            self.subject,
            f"leeway.decision.runs.{function}",
            own | arguments,
            needs,
            resumes=True,
            core_seconds=len(self.seeds)
            * simulated_time
            / self.network.dt
            * self.size.step_seconds,
            memory=memory or self._simulation_memory(),
            tryout=self.tryout(),
        )

    def tryout(self) -> Job:
        """Planning runs it for the jobs that involve the user's code, and for no others."""
        own = self.network
        arguments = {"source": own.of_kind, "procedure": own.only(Procedure), "seeds": self.seeds}
        arguments["needs_choice"] = own.readout == "own"
        return Job("simulate", self.subject, "leeway.decision.runs.tryout:try_out", arguments)

    def _simulation_memory(self) -> Memory:
        """Trials and cells are split to fit. The coupling and a readout's regression are not."""
        return Memory(working=32 * self.network.of_kind.rough_units() ** 2, settings="`units`")
