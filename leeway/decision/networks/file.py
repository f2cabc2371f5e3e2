"""A rate network wired as the user's matrix or edge list says."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Literal

import numpy as np

from leeway.config.base import DataFile, Share
from leeway.config.formats import GraphFormat, Labels
from leeway.decision.networks.kind import Block, Maker, Rate
from leeway.errors import LeewayError
from leeway.jobs.job import Job

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend


class File(GraphFormat, Rate):
    kind: Literal["file"]
    path: DataFile
    """A matrix, an edge list, an adjacency list, Matrix Market, GraphML, GML, GEXF or Pajek."""
    inhibitory: Share | Labels = 0
    """Units whose outgoing weights are made negative: a share drawn by each seed, or names."""
    input_units: Labels | None = None
    """Units that receive the evidence. By default all do."""
    readout_units: Labels | None = None
    """Units that the choice is read from. By default all are."""
    rewire: bool = False
    """Whether each seed shuffles the wiring, keeping every unit's degrees: the null model."""

    read_by_prepare = set(GraphFormat.model_fields)

    def check_input(self) -> None:
        from leeway.decision.models.radius import check_radius

        edges = prepare(self)
        check_radius(edges, self.path)
        units = edges.sizes["unit"]
        if self.rewire and (edges["source"] != edges["target"]).sum() == units * (units - 1):
            problem = "links every pair of units, so `rewire` has nothing to move"
            raise LeewayError(f"{self.path} {problem}.")

    def makers(self, block: Block) -> list[Job]:
        return [Job("prepare", block.subject, f"{__name__}:prepare", {"source": self})]

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        from leeway.decision.models.wiring import wired_networks

        return wired_networks(self, made[0], dt, channels, backend)


def prepare(source: File) -> "xr.Dataset":
    """The file's edges, and the units that the settings name. Simulations read only this."""
    import xarray as xr

    from leeway.readers.fields import label
    from leeway.readers.graphs import read_graph

    names, weights = read_graph(source)
    place = {name: at for at, name in enumerate(names)}

    def find(wanted: list[str]) -> np.ndarray:
        wanted = [name if name in place else label(name) for name in wanted]
        for name in wanted:
            if name not in place:
                near = ", ".join(get_close_matches(name, place) or names[:3])
                problem = f"has no unit named {name}. It has {near} and so on"
                raise LeewayError(f"{source.path} {problem}.")
        return np.array([place[name] for name in wanted], int)

    targets, sources = weights.T.nonzero()
    inhibitory = source.inhibitory if isinstance(source.inhibitory, list) else []
    return xr.Dataset(
        {
            "name": ("unit", names),
            "source": ("edge", sources),
            "target": ("edge", targets),
            "weight": ("edge", weights[sources, targets]),
            "input_units": ("input", find(source.input_units or names)),
            "readout_units": ("readout", find(source.readout_units or names)),
            "inhibitory_units": ("inhibitory", find(inhibitory)),
        }
    )
