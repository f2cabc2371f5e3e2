"""From valid settings to every job of the study."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leeway.config.base import Hardware
from leeway.decision import plan as decision
from leeway.decision.report import plan as decision_report
from leeway.evolution import plan as evolution
from leeway.evolution.report import plan as evolution_report
from leeway.jobs.job import Job, with_needs
from leeway.settings import Study
from leeway.training import plan as training
from leeway.training.report import plan as training_report

_TEMPLATE = Path(__file__).parent / "report" / "page.html"

# Chooses how a dataset's work is cut into jobs, given a way to plan it for GPUs (True) or CPUs.
Cutter = Callable[[Callable[[bool], Job]], Job]


@dataclass(frozen=True)
class StudyJobs:
    datasets: list[Job]
    drawings: list[Job]
    report: Job


def plan_study(study: Study, cut: Cutter) -> StudyJobs:
    hardware = study.only(Hardware)
    targets = [
        (t, cut(partial(training.plan_dataset, t, hardware))) for t in study.training.targets
    ]
    worlds = [
        (w, cut(partial(evolution.plan_dataset, w, hardware))) for w in study.evolution.worlds
    ]
    runs = [job for job in with_needs(job for _, job in worlds) if job.extends_along]
    networks = [
        (n, cut(partial(decision.plan_dataset, n, hardware, evolutions=runs)))
        for n in study.decision.networks
    ]
    drawings = [
        *training_report.plan_drawings(targets),
        *decision_report.plan_drawings(networks),
        *evolution_report.plan_drawings(worlds),
    ]
    timings = [[job.experiment, job.stage, str(job.timing)] for job in with_needs(drawings)]
    report = Job(
        "report",
        "",
        "leeway.report.page:Report",
        {"template": _TEMPLATE, "timings": timings},
        {"sections": drawings},
        [Path("report.html")],
    )
    return StudyJobs([job for _, job in [*targets, *networks, *worlds]], drawings, report)
