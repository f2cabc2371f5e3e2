"""A rate network wired as the user's matrix or edge list says."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from leeway.config.base import DataFile, Distinct, Label, Share, TextFormat
from leeway.decision.networks.kind import Block, Maker, Rate
from leeway.jobs.job import Job

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


Units = Annotated[list[Label], Field(min_length=1), Distinct]


class File(TextFormat, Rate):
    kind: Literal["file"]
    path: DataFile
    """A matrix (text or `.npy`) or an edge list."""
    layout: Literal["auto", "matrix", "edges"] = "auto"
    """Needed only for a file that could be either."""
    source: Literal["row", "column"] = "row"
    """Which index of a matrix is the cell that a connection comes from."""
    columns: Annotated[list[Label], Field(min_length=2, max_length=3), Distinct] | None = None
    """An edge list's source, target and perhaps weight columns, where the header leaves doubt."""
    inhibitory: Share | Units = 0
    """Cells whose outgoing weights are made negative: a share drawn by each seed, or names."""
    input_units: Units | None = None
    """Cells that receive the evidence. By default all do."""
    readout_units: Units | None = None
    """Cells that the choice is read from. By default all are."""
    rewire: bool = False
    """Whether each seed shuffles the wiring, keeping every cell's degrees: the null model."""

    def check_input(self) -> None:
        from leeway.readers.connectome import check_connectome

        check_connectome(self)

    def makers(self, block: Block) -> list[Job]:
        return [Job("prepare", block.subject, f"{__name__}:prepare", {"source": self})]

    def build(self, made: "list[xr.Dataset]", dt: float, backend: "Backend") -> Maker:
        from leeway.decision.models.wiring import wired_networks

        return wired_networks(self, made[0], dt, backend)


def prepare(source: File) -> "xr.Dataset":
    """The file's edges, and the units that the settings name. Simulations read only this."""
    import xarray as xr

    from leeway.readers.connectome import read_connectome

    connectome = read_connectome(source)
    targets, sources = connectome.weights.nonzero()
    inhibitory = connectome.find(source.inhibitory) if isinstance(source.inhibitory, list) else []
    return xr.Dataset(
        {
            "name": ("unit", connectome.names),
            "source": ("edge", sources),
            "target": ("edge", targets),
            "weight": ("edge", connectome.weights[targets, sources]),
            "input_units": ("input", connectome.find(source.input_units)),
            "readout_units": ("readout", connectome.find(source.readout_units)),
            "inhibitory_units": ("inhibitory", inhibitory),
        }
    )
