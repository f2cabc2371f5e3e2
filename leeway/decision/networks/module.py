"""The user's own torch module."""

from typing import TYPE_CHECKING, Literal

from leeway.config.base import UserFunction
from leeway.decision.networks.kind import Block, Maker, Source
from leeway.jobs.job import Job

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class Module(Source):
    kind: Literal["module"]
    defaults = {"dt": 1, "frame_time": 1}
    not_inherited = set(defaults)
    call: UserFunction
    """`file.py:function`, which takes a seed and returns a torch module with a `step`."""

    def lacks_a_readout(self) -> None:
        """Only its tryout can tell."""

    def tryout(self, block: Block) -> Job:
        needs_choice = block.network.readout == "own"
        arguments = {"call": self.call, "seeds": block.seeds, "needs_choice": needs_choice}
        return Job("simulate", block.subject, "leeway.decision.runs.tryout:try_modules", arguments)

    def build(self, made: "list[xr.Dataset]", dt: float, backend: "Backend") -> Maker:
        from leeway.decision.models.module import ModuleNetwork, make_module

        make = self.call.load()
        return lambda seed: ModuleNetwork(make_module(make, seed, backend.device), dt)
