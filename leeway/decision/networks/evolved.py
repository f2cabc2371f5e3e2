"""A controller from the evolution experiment."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from leeway.config.base import DataFile, Name
from leeway.decision.networks.kind import Block, Maker, Source
from leeway.decision.settings import Network
from leeway.errors import LeewayError
from leeway.jobs.job import Job

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from leeway.compute.devices import Backend


class Evolved(Source):
    kind: Literal["evolved"]
    defaults = {"dt": 1, "frame_time": 1, "frame_size": 1, "pulse_size": 1}
    not_inherited = set(defaults)
    world: Name | None = None
    """One of `evolution.worlds`, by default the first. Each seed tests one random controller."""
    path: DataFile | None = None
    """In place of `world`, a file from an earlier study's `evolution` folder."""
    group: Literal["descendants", "founders"] = "descendants"
    """Which controllers to test. With a network for each, the report contrasts the two."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.world and self.path:
            raise ValueError("set world or path, not both")
        return self

    def check_entry(self, network: Network) -> None:
        if network.dt != 1:
            raise ValueError("a controller's step is one tick, so dt should be 1")

    def check_input(self) -> None:
        if self.path:
            self._genomes([])

    def rough_units(self) -> int:
        return 64  # it has 24, but runs in eager torch

    def makers(self, block: Block) -> list[Job]:
        runs = [job for job in block.evolutions if job.subject == f"evolution/{self.world}"]
        return [job for job in runs if set(block.seeds).intersection(job.arguments["seeds"])]

    def build(self, made: "list[xr.Dataset]", dt: float, backend: "Backend") -> Maker:
        import torch

        from leeway.decision.models.evolved import EvolvedNetwork

        genomes = self._genomes(made)

        def network(seed: int) -> EvolvedNetwork:
            if seed not in genomes:
                raise LeewayError(f"{self.path} has no seed {seed}; set seeds to {list(genomes)}.")
            return EvolvedNetwork(torch.tensor(genomes[seed], device=backend.device), backend)

        return network

    def _genomes(self, made: "list[xr.Dataset]") -> "dict[int, np.ndarray]":
        """Each seed's controller: the first of its random sample. NaN if its world died out."""
        from leeway.store.formats import load

        name = "genome" if self.group == "descendants" else "founder_genome"
        genomes: dict[int, np.ndarray] = {}
        for results in [load(self.path)] if self.path else made:
            if name not in results:
                raise LeewayError(
                    f"{self.path} holds no genomes; give a file from results/evolution."
                )
            if results[name].dims[0] != "seed":
                raise LeewayError(
                    f"{self.path} is a sweep; give the file of one of its points, from the folder"
                    " of the same name."
                )
            genomes.update(
                zip(results["seed"].values.tolist(), results[name].values[:, 0], strict=True)
            )
        return genomes
