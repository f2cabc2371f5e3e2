"""The jobs of the decision experiment."""

from typing import Any

from leeway.base_settings import Hardware
from leeway.decision import settings as groups
from leeway.decision.settings import BaseNetwork, Grid, RandomNetwork, Trained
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


def plan_dataset(network: BaseNetwork, hardware: Hardware) -> Job:
    battery, pulses, closer = map(network.only, (groups.Battery, groups.Pulses, groups.Noiseless))
    shards = []
    for seeds in blocks(network.seeds, network.seeds_per_job):
        block = _Block(network, seeds, hardware)
        shards += block.lessons
        with_spectrum = [seed for seed in network.seeds[: network.spectrum_seeds] if seed in seeds]
        for gains in blocks(network.gains, network.gains_per_job):
            for noises in blocks(network.noises, network.noises_per_job):
                grid = Grid(gains=gains, noises=noises)
                shards.append(
                    block.job("tile:simulate_tile", battery=battery, pulses=pulses, grid=grid)
                )
            shards.append(
                block.job(
                    "noiseless:simulate_noiseless",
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
    return block.job("free_run:free_run", task=task, grid=grid, trials=trials, steps=steps)


def plan_drawings(planned: list[tuple[BaseNetwork, Job]]) -> list[Job]:
    return [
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


class _Block:
    """A block of seeds of one network. All its jobs wait for the one that makes the network."""

    def __init__(self, network: BaseNetwork, seeds: list[int], hardware: Hardware) -> None:
        self._subject, self._source = f"decision/{network.name}", network.only(network.source_model)
        self._shared = {"source": self._source, "seeds": seeds, "hardware": hardware}
        self.lessons: list[Job] = []
        if isinstance(network, Trained):
            self.lessons = [self.job("teaching:teach", task=network.only(groups.Task))]

    def job(self, function: str, **arguments: Any) -> Job:
        return Job(
            "simulate",
            self._subject,
            f"leeway.decision.{function}",
            self._shared | arguments,
            self.lessons,
            check=_CHECKS.get(self._source.kind),
        )
