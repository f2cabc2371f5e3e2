"""A rate network that has first been taught a task."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from leeway.config.base import Count, NonNegative, Positive, Share, Whole
from leeway.config.user_code import Call
from leeway.decision.networks.kind import Block, Maker, Rate
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Chosen, name_of, task_of
from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.jobs.job import Job
from leeway.jobs.memory import Memory

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class Trained(Rate):
    kind: Literal["trained"]
    keeps_made = True
    units: Annotated[Whole, Field(ge=2, le=1024)] = 256
    """Units in the network."""
    updates: Annotated[Count, Field(le=100_000)] = 150
    """Steps of Adam in a lesson, each on a fresh batch of trials. An exam ends each lesson."""
    target_accuracy: Share = 0.9
    """The accuracy in an exam at which it stops learning. Seeds that never reach it are flagged."""
    max_lessons: Annotated[Count, Field(le=100)] = 6
    """The most lessons that it gets."""
    taught_task: Chosen | None = None
    """The task that it learns, if that is not the `task` that it is tested on."""
    batch_trials: Annotated[Count, Field(le=1024)] = 112
    """Trials in a batch."""
    learning_rate: Positive = 0.02
    """Adam's step size, relative to the spread of each kind of starting weight."""
    learning_noise: NonNegative = 0.2
    """Noise while the network learns. Its gain then is 1."""

    def rough_units(self) -> int:
        return self.units

    def lacks_a_readout(self) -> None:
        """It keeps the one that it learned with."""

    def tasks(self, procedure: Procedure) -> list[Code | Call]:
        return [procedure.task, self._lessons(procedure).task]

    def check_tasks(self, procedure: Procedure) -> None:
        super().check_tasks(procedure)
        tested, taught = (task_of(each).channels for each in (procedure, self._lessons(procedure)))
        if self.taught_task and tested != taught:
            raise LeewayError(
                f"{name_of(self.taught_task)} gives (trial, {taught}) inputs and"
                f" {name_of(procedure.task)} gives (trial, {tested}); teach and test with the same"
                " channels"
            )

    def makers(self, block: Block) -> list[Job]:
        procedure = self._lessons(block.network.only(Procedure))
        time = self.updates * self.batch_trials * (procedure.settle_time + 5 * procedure.trial_time)
        states = 4 * self.units * self.batch_trials * procedure.trial_time / procedure.dt
        learned = 8 * len(block.seeds) * self.units**2
        memory = Memory(learned, 3 * states, "`batch_trials`, `trial_time` or `units`")
        return [block.job("teaching:teach", {}, time, memory, procedure=procedure)]

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        import torch

        from leeway.decision.models.network import Linear
        from leeway.decision.models.rate import RateNetwork

        def network(seed: int) -> RateNetwork:
            own = next(each for each in made if seed in each["seed"]).sel(seed=seed)
            inputs = self.input_scale * torch.tensor(own["input_weights"].values)
            taught = RateNetwork.on(backend, torch.tensor(own["coupling"].values), inputs, dt)
            readout = torch.tensor(own["readout_weights"].values, device=backend.device)
            return replace(taught, own_readout=Linear(readout))

        return network

    def _lessons(self, procedure: Procedure) -> Procedure:
        return procedure.model_copy(update={"task": self.taught_task or procedure.task})
