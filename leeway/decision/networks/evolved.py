"""A controller from the evolution experiment."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from leeway.config.base import DataFile, Name
from leeway.config.formats import Labels
from leeway.decision.networks.kind import Block, Maker, Source
from leeway.decision.settings import Network, Procedure
from leeway.decision.tasks.task import name_of, task_of
from leeway.errors import LeewayError
from leeway.jobs.job import Job

if TYPE_CHECKING:
    import xarray as xr

    from leeway.compute.devices import Backend

_GENOMES = {"descendants": "genome", "founders": "founder_genome", "drift": "drift_genome"}


class Evolved(Source):
    kind: Literal["evolved"]
    defaults = {"dt": 1, "frame_time": 1, "frame_size": 1, "pulse_size": 1, "task": "senses"}
    not_inherited = set(defaults)
    world: Name | None = None
    """One of `evolution.worlds`, by default the first. Each seed tests one random controller."""
    path: DataFile | None = None
    """In place of `world`, a file from an earlier study's `evolution` folder."""
    group: Literal["descendants", "founders", "drift"] = "descendants"
    """Which controllers to test. `drift` has mutated as often as descendants, unselected."""
    input_senses: Labels = ["green 1 right", "green 1 left"]
    """The sense that each of the task's channels drives."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.world and self.path:
            raise ValueError("set world or path, not both")
        return self

    def check_entry(self, network: Network) -> None:
        if network.dt != 1:
            raise ValueError("a controller's step is one tick, so dt should be 1")

    def check_tasks(self, procedure: Procedure) -> None:
        super().check_tasks(procedure)
        if (channels := task_of(procedure).channels) != len(self.input_senses):
            raise LeewayError(
                f"{name_of(procedure.task)} gives (trial, {channels}) inputs, but the controller"
                f" takes (trial, {len(self.input_senses)}); name a sense for each in input_senses"
            )

    def check_input(self) -> None:
        if self.input_senses != type(self).model_fields["input_senses"].default:
            from leeway.decision.models.evolved import sense_numbers

            sense_numbers(self.input_senses)
        if self.path:
            self.worlds([])

    def lacks_a_readout(self) -> str | None:
        if self.path and "usual_senses" not in next(iter(self.worlds([]).values())):
            return f"{self.path} is from Leeway 0.1, which did not record the usual senses"
        return None

    def rough_units(self) -> int:
        return 64  # it has 24, and spends as long on reading them as on stepping

    def makers(self, block: Block) -> list[Job]:
        runs = [job for job in block.evolutions if job.subject == f"evolution/{self.world}"]
        return [job for job in runs if set(block.seeds).intersection(job.arguments["seeds"])]

    def studies(self, block: Block) -> list[Job]:
        if self.group != "descendants":
            return []
        own, function = block.network, "leeway.decision.runs.kin:compare_kin"
        arguments = {"source": self, "procedure": own.only(Procedure), "seeds": block.seeds}
        arguments["time"], made = own.chaos_time, {"made": self.makers(block)}
        seconds = 3e-3 * len(block.seeds) * (own.settle_time + own.chaos_time)
        job = Job("compare", block.subject, function, arguments, made, core_seconds=seconds)
        return [replace(job, tryout=block.tryout())]

    def build(
        self, made: "list[xr.Dataset]", dt: float, channels: int, backend: "Backend"
    ) -> Maker:
        import torch

        from leeway.decision.models.evolved import EvolvedNetwork

        worlds = self.worlds(made)

        def network(seed: int) -> EvolvedNetwork:
            """The first of the seed's random sample. It is NaN if the world died out."""
            world = self.world_of(seed, worlds)
            usual = world["usual_senses"].values if "usual_senses" in world else None
            genome = torch.tensor(world[_GENOMES[self.group]].values[0])
            return EvolvedNetwork.of(genome, self.input_senses, usual, backend)

        return network

    def world_of(self, seed: int, worlds: "dict[int, xr.Dataset]") -> "xr.Dataset":
        if seed not in worlds:
            raise LeewayError(f"{self.path} has no seed {seed}; set seeds to {list(worlds)}.")
        return worlds[seed]

    def worlds(self, made: "list[xr.Dataset]") -> "dict[int, xr.Dataset]":
        """Each seed's results from the evolution experiment."""
        from leeway.store.formats import load

        worlds: dict[int, xr.Dataset] = {}
        for results in [load(self.path)] if self.path else made:
            if "genome" not in results:
                raise LeewayError(
                    f"{self.path} holds no genomes; give a file from results/evolution."
                )
            if _GENOMES[self.group] not in results:
                raise LeewayError(
                    f"{self.path} holds no genomes of the {self.group} group, as no file of Leeway"
                    " 0.1 does; evolve the world again, or test another group."
                )
            if results["genome"].dims[0] != "seed":
                raise LeewayError(
                    f"{self.path} is a sweep; give the file of one of its points, from the folder"
                    " of the same name."
                )
            worlds |= {seed: results.sel(seed=seed) for seed in results["seed"].values.tolist()}
        return worlds
