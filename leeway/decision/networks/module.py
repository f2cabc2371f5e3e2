"""The user's own torch module."""

from typing import TYPE_CHECKING, Literal

from leeway.config.base import UserFunction
from leeway.decision.networks.kind import Maker, Source
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import task_of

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

    def try_networks(self, procedure: Procedure, seeds: list[int], needs_choice: bool) -> None:
        from leeway.compute.devices import Backend
        from leeway.compute.streams import CPU
        from leeway.decision.models.network import own_readout

        make = self.build([], procedure.dt, task_of(procedure).channels, Backend(CPU, "torch"))
        for network in map(make, seeds):
            if needs_choice:
                own_readout(network)

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        from leeway.decision.models.module import module_network

        make = self.call.load()
        return lambda seed: module_network(make, seed, dt, channels, backend)
