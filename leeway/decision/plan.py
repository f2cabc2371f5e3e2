"""The jobs of the decision experiment."""

from collections.abc import Sequence
from typing import Any

from leeway.base_settings import Hardware
from leeway.decision import settings as groups
from leeway.decision.settings import BaseNetwork, Evolved, Grid, Module, RandomNetwork, Trained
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
    "module": "leeway.decision.module_network:check_module",
}


def plan_dataset(network: BaseNetwork, hardware: Hardware, evolutions: Sequence[Job] = ()) -> Job:
    """`evolutions` are the jobs whose results hold evolved controllers."""
    battery, probes, closer = map(network.only, (groups.Battery, groups.Probes, groups.Noiseless))
    times = (
        network.settle_time * 2
        + network.chaos_time * 3
        + network.max_lag * 2
        + network.trial_time * 4
    )
    steps, shards = network.trials * times / network.dt, []
    for seeds in blocks(network.seeds, network.seeds_per_job):
        block = _Block(network, seeds, hardware, evolutions)
        shards += block.makers if isinstance(network, Trained) else []
        with_spectrum = [seed for seed in network.seeds[: network.spectrum_seeds] if seed in seeds]
        for gains in blocks(network.gains, network.gains_per_job):
            for noises in blocks(network.noises, network.noises_per_job):
                grid = Grid(gains=gains, noises=noises)
                shards.append(
                    block.job(
                        "tile:simulate_tile",
                        len(gains) * len(noises) * steps,
                        battery=battery,
                        probes=probes,
                        grid=grid,
                    )
                )
            shards.append(
                block.job(
                    "noiseless:simulate_noiseless",
                    len(gains) * steps,
                    battery=battery,
                    noiseless=closer,
                    grid=Grid(gains=gains, noises=[0]),
                    spectrum_seeds=with_spectrum,
                )
            )
    criteria = {"criteria": network.only(groups.Criteria)}
    recorded = network.model_dump(mode="json", exclude=set(groups.Scoring.model_fields))
    return dataset_job(
        f"decision/{network.name}", "leeway.decision.combine:combine", criteria, shards, recorded
    )


def plan_free_run(network: BaseNetwork, hardware: Hardware, trials: int, steps: int) -> Job:
    task, grid = network.only(groups.Task), network.only(Grid)
    block = _Block(network, network.seeds, hardware)
    return block.job("free_run:free_run", 0, task=task, grid=grid, trials=trials, steps=steps)


def plan_drawings(planned: list[tuple[BaseNetwork, Job]]) -> list[Job]:
    jobs = [
        drawing_job(
            dataset.subject,
            "leeway.decision.section:network_section",
            {"scoring": network.only(groups.Scoring)},
            [dataset],
            _TABLES + ["mean_field"] * isinstance(network, RandomNetwork),
            _FIGURES + ["learning"] * isinstance(network, Trained),
        )
        for network, dataset in planned
    ]
    evolved = {(n.world, n.path, n.group): job for n, job in planned if isinstance(n, Evolved)}
    for (world, path, group), job in evolved.items():
        if group == "descendants" and (founders := evolved.get((world, path, "founders"))):
            function, names = "leeway.decision.evolved_section:evolved_section", ["evolution"]
            jobs.append(
                drawing_job(
                    job.subject, function, {}, [founders, job], names, names, "beside_founders"
                )
            )
    return jobs


class _Block:
    """A block of seeds of one network. All its jobs wait for those that make the network."""

    def __init__(
        self,
        network: BaseNetwork,
        seeds: list[int],
        hardware: Hardware,
        evolutions: Sequence[Job] = (),
    ) -> None:
        self._subject, self._source = f"decision/{network.name}", network.only(network.source_model)
        self._shared = {"source": self._source, "seeds": seeds, "hardware": hardware}
        units = getattr(network, "units", 24 if isinstance(network, Evolved) else 400)
        slow = isinstance(network, Module)
        self._seconds_a_step = len(seeds) * (2e-6 if slow else 1.2e-11 * units**2 + 2e-9 * units)
        self._check = _CHECKS.get(self._source.kind)
        if isinstance(network, Evolved) and network.path:
            self._check = "leeway.decision.evolved_network:check_evolved"
        self.makers: list[Job] = []
        if isinstance(network, Trained):
            steps = (
                network.updates
                * network.batch_trials
                * (network.settle_time + 12 * network.trial_time)
                / network.dt
            )
            self.makers = [self.job("teaching:teach", steps, task=network.only(groups.Task))]
        elif isinstance(network, Evolved):
            own = [job for job in evolutions if job.subject == f"evolution/{network.world}"]
            self.makers = [job for job in own if set(seeds).intersection(job.arguments["seeds"])]

    def job(self, function: str, trial_steps: float, **arguments: Any) -> Job:
        return Job(
            "simulate",
            self._subject,
            f"leeway.decision.{function}",
            self._shared | arguments,
            self.makers,
            check=self._check,
            core_seconds=trial_steps * self._seconds_a_step,
        )
