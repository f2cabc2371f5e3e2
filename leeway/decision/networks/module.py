"""The user's own torch module."""

from typing import TYPE_CHECKING, Literal

from leeway.config.base import UserFunction
from leeway.decision.networks.kind import Maker, Source

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class Module(Source):
    kind: Literal["module"]
    defaults = {"dt": 1, "frame_time": 1}
    not_inherited = set(defaults)
    call: UserFunction
    """`file.py:function`, which takes a seed and returns a torch module with a `step`."""

    def check_input(self) -> None:
        from leeway.compute.streams import CPU
        from leeway.decision.models.module import make_module

        make_module(self.call.load(), 0, CPU)

    def build(self, made: "list[xr.Dataset]", dt: float, backend: "Backend") -> Maker:
        from leeway.decision.models.module import ModuleNetwork, make_module

        make = self.call.load()
        return lambda seed: ModuleNetwork(make_module(make, seed, backend.device), dt)
