"""The user's own torch module."""

from typing import TYPE_CHECKING, Literal

from leeway.config.base import UserFunction
from leeway.decision.networks.kind import Block, Maker, Size, Source
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import task_of
from leeway.jobs.tryouts import cache
from leeway.jobs.tryouts.functions import findings_of

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class Module(Source):
    kind: Literal["module"]
    defaults = {"dt": 1, "frame_time": 1}
    not_inherited = set(defaults)
    call: UserFunction
    """`file.py:function`, from a seed to an RNN, GRU or LSTM, or to a module with a `step`."""

    def lacks_a_readout(self) -> None:
        """Only its tryout can tell."""

    def try_networks(self, procedure: Procedure, seeds: list[int], needs_choice: bool) -> Size:
        from leeway.compute.devices import Backend
        from leeway.compute.streams import CPU
        from leeway.decision.models.network import own_readout
        from leeway.decision.models.recurrent import Recurrent

        make = self.build([], procedure.dt, task_of(procedure).channels, Backend(CPU, "torch"))
        for network in map(make, seeds):
            if needs_choice:
                own_readout(network)
        weights, units = sum(each.numel() for each in network.module.parameters()), network.units
        if isinstance(network.module, Recurrent):  # which has a kernel
            return Size(units, 1e-11 * weights + 2e-9 * units)
        return Size(units, 2.5e-11 * weights + 1.2e-8 * units)

    def size_in(self, block: Block) -> Size:
        """A Python call has no forecast, and would make every module once more."""
        return Size(*findings_of(block.tryout())) if cache.is_written() else self.rough_size()

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        from leeway.decision.models.module import module_network

        make = self.call.load()
        return lambda seed: module_network(make, seed, dt, channels, backend)
