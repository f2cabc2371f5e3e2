"""A rate network with Gaussian couplings (Sompolinsky, Crisanti and Sommers 1988)."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from leeway.config.base import Whole
from leeway.config.formats import MAX_UNITS
from leeway.decision.networks.kind import Maker, Rate

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class Random(Rate):
    kind: Literal["random"]
    units: Annotated[Whole, Field(ge=2, le=MAX_UNITS)] = 256
    """Units in the network."""

    def rough_units(self) -> int:
        return self.units

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        from leeway.decision.models.rate import RateNetwork, random_coupling, random_input_weights

        def network(seed: int) -> RateNetwork:
            inputs = self.input_scale * random_input_weights(seed, self.units, channels)
            return RateNetwork.on(backend, random_coupling(seed, self.units), inputs, dt)

        return network
