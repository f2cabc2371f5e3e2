"""The jobs of the decision experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leeway.base_settings import Hardware
from leeway.decision import settings as groups
from leeway.decision.settings import BaseNetwork, Evolved, Grid, Network, RandomNetwork, Trained
from leeway.workflow.jobs import Job, blocks, dataset_job, drawing_job

_FIGURES = [
    "flips",
    "flip_curves",
    "spectrum",
    "control",
    "responsive",
    "psychometric",
    "maps",
    "score",
]
_TABLES = [
    "cells",
    "correlations",
    "flip_curves",
    "spectrum",
    "control",
    "windows",
    "psychometric",
    "information",
    "score",
]
_CHECKS = {
    "file": "leeway.decision.connectome:check_connectome",
    "evolved": "leeway.decision.evolved_network:check_evolved",
    "module": "leeway.decision.module_network:check_module",
}


def plan_dataset(network: BaseNetwork, hardware: Hardware, evolutions: Sequence[Job] = ()) -> Job:
    """`evolutions` are the jobs whose results hold evolved controllers."""
    shards: list[Job] = []
    for seeds in blocks(network.seeds, network.seeds_per_job):
        block = _Block(network, seeds, hardware, evolutions)
        shards += block.makers if isinstance(network, Trained) else []
        for gains in blocks(network.gains, network.gains_per_job):
            shards += [
                block.tile(gains, each) for each in blocks(network.noises, network.noises_per_job)
            ]
            shards.append(block.noiseless(gains))
    criteria = {"criteria": network.only(groups.Criteria)}
    recorded = network.model_dump(mode="json", exclude=set(groups.Scoring.model_fields))
    return dataset_job(
        f"decision/{network.name}", "leeway.decision.combine:combine", criteria, shards, recorded
    )


def plan_free_run(network: BaseNetwork, hardware: Hardware, trials: int, steps: int) -> Job:
    task, grid = network.only(groups.Task), network.only(Grid)
    block = _Block(network, network.seeds, hardware)
    return block.job(
        "free_run:free_run", block.makers, 0, task=task, grid=grid, trials=trials, steps=steps
    )


def plan_drawings(planned: Sequence[tuple[Network, Job]]) -> list[Job]:
    jobs = []
    for network, dataset in planned:
        tables = _TABLES + ["mean_field"] * isinstance(network, RandomNetwork)
        figures = _FIGURES + ["learning"] * isinstance(network, Trained)
        function, scoring = "leeway.decision.section:network_section", network.only(groups.Scoring)
        jobs.append(
            drawing_job(dataset.subject, function, {"scoring": scoring}, [dataset], tables, figures)
        )

    evolved = {(n.world, n.path, n.group): job for n, job in planned if isinstance(n, Evolved)}
    for (world, path, group), job in evolved.items():
        if group == "descendants" and (founders := evolved.get((world, path, "founders"))):
            function, names = "leeway.decision.evolved_section:evolved_section", ["evolution"]
            both = [founders, job]
            jobs.append(drawing_job(job.subject, function, {}, both, names, names, "evolution"))
    return jobs


@dataclass
class _Block:
    """A block of seeds of one network."""

    network: BaseNetwork
    seeds: list[int]
    hardware: Hardware
    evolutions: Sequence[Job] = ()

    @cached_property
    def makers(self) -> list[Job]:
        """The jobs that make the networks, which all others wait for."""
        own = self.network
        if isinstance(own, Trained):
            time = own.updates * own.batch_trials * (own.settle_time + 12 * own.trial_time)
            return [self.job("teaching:teach", [], time, task=own.only(groups.Task))]
        world = f"evolution/{getattr(own, 'world', None)}"
        runs = [job for job in self.evolutions if job.subject == world]
        return [job for job in runs if set(self.seeds).intersection(job.arguments["seeds"])]

    def tile(self, gains: list[float], noises: list[float]) -> Job:
        return self._on_grid(
            "tile:simulate_tile", gains, noises, probes=self.network.only(groups.Probes)
        )

    def noiseless(self, gains: list[float]) -> Job:
        first = self.network.seeds[: self.network.spectrum_seeds]
        return self._on_grid(
            "noiseless:simulate_noiseless",
            gains,
            [0],
            noiseless=self.network.only(groups.Noiseless),
            spectrum_seeds=[seed for seed in self.seeds if seed in first],
        )

    def job(self, function: str, needs: list[Job], simulated_time: float, **arguments: Any) -> Job:
        own = self.network
        source = own.only(own.source_model)
        units = getattr(own, "units", 64 if isinstance(own, Evolved) else 400)
        seconds_a_step = 1e-11 * units**2 + 1e-9 * units
        return Job(
            "simulate",
            f"decision/{own.name}",
            f"leeway.decision.{function}",
            {"source": source, "seeds": self.seeds, "hardware": self.hardware} | arguments,
            needs,
            resumes=True,
            check=_CHECKS.get(source.kind) if not getattr(own, "world", None) else None,
            core_seconds=len(self.seeds) * simulated_time / own.dt * seconds_a_step,
        )

    def _on_grid(
        self, function: str, gains: list[float], noises: list[float], **arguments: Any
    ) -> Job:
        own, grid = self.network, Grid(gains=gains, noises=noises)
        a_trial = 2 * own.settle_time + 3 * own.chaos_time + 2 * own.max_lag + 5 * own.trial_time
        time = len(gains) * len(noises) * own.trials * a_trial
        return self.job(
            function, self.makers, time, battery=own.only(groups.Battery), grid=grid, **arguments
        )
