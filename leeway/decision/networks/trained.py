"""A rate network that has first been taught the task."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from leeway.config.base import Count, NonNegative, Positive, Whole
from leeway.decision.networks.kind import Block, Maker, Rate
from leeway.decision.settings import Procedure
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
    """Steps of Adam, each on a fresh batch of trials."""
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

    def makers(self, block: Block) -> list[Job]:
        procedure = block.network.only(Procedure)
        time = (
            self.updates * self.batch_trials * (procedure.settle_time + 12 * procedure.trial_time)
        )
        states = 4 * self.units * self.batch_trials * procedure.trial_time / procedure.dt
        learned = 8 * len(block.seeds) * self.units**2
        memory = Memory(learned, 3 * states, "`batch_trials`, `trial_time` or `units`")
        return [block.job("teaching:teach", {}, time, memory, procedure=procedure)]

    def build(self, made: "list[xr.Dataset]", dt: float, backend: "Backend") -> Maker:
        import torch

        from leeway.decision.models.network import Linear
        from leeway.decision.models.rate import RateNetwork

        def network(seed: int) -> RateNetwork:
            own = made[0].sel(seed=seed)
            inputs = self.input_scale * torch.tensor(own["input_weights"].values)[None]
            taught = RateNetwork.on(backend, torch.tensor(own["coupling"].values), inputs, dt)
            readout = torch.tensor(own["readout_weights"].values, device=backend.device)
            return replace(taught, own_readout=Linear(readout))

        return network
