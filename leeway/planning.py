"""From valid settings to every job of the study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from leeway.config.base import Hardware
from leeway.decision import plan as decision
from leeway.decision.report import plan as decision_report
from leeway.evolution import plan as evolution
from leeway.evolution.report import plan as evolution_report
from leeway.jobs.job import Job
from leeway.report.plan import plan_report, with_overall_answer
from leeway.settings import Network, Study, Target, World
from leeway.sweeps.labels import agree
from leeway.sweeps.plan import Cutter, Planned, plan_entries
from leeway.training import plan as training
from leeway.training.report import plan as training_report


@dataclass(frozen=True)
class StudyJobs:
    datasets: list[Job]
    drawings: list[Job]
    report: Job


def plan_study(study: Study, cut: Cutter) -> StudyJobs:
    hardware = study.only(Hardware)

    def plan_target(target: Target, for_gpu: bool) -> Job:
        return training.plan_dataset(target, hardware, for_gpu)

    def plan_world(world: World, for_gpu: bool) -> Job:
        return evolution.plan_dataset(world, hardware, for_gpu)

    def plan_network(network: Network, for_gpu: bool) -> Job:
        return decision.plan_dataset(network, hardware, for_gpu, _main_runs(worlds, network))

    targets = plan_entries(study.training.targets, plan_target, cut)
    worlds = plan_entries(study.evolution.worlds, plan_world, cut)
    networks = plan_entries(study.decision.networks, plan_network, cut)
    drawings = [
        *training_report.plan_drawings(targets),
        *decision_report.plan_drawings(networks),
        *evolution_report.plan_drawings(worlds),
    ]
    drawings = with_overall_answer(drawings, study.figures)
    report = plan_report(drawings)
    return StudyJobs([each.dataset for each in [*targets, *networks, *worlds]], drawings, report)


def _main_runs(worlds: list[Planned], network: Network) -> list[Job]:
    """The jobs that evolve controllers. Of a swept world, those at the network's own point."""
    return [
        run
        for each in worlds
        for world, dataset in each.points
        if agree(world.point, network.point)
        for run in cast(Sequence[Job], dataset.needs["blocks"])
    ]
