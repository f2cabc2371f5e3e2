"""The jobs that draw the evolution experiment's tables and figures."""

from pathlib import Path

from leeway.evolution.report import figures
from leeway.evolution.settings import World
from leeway.jobs.job import Job, drawing_job
from leeway.report.plan import figures_in

_TEMPLATE = Path(__file__).with_name("watch.html")


def plan_drawings(planned: list[tuple[World, Job]]) -> list[Job]:
    function = "leeway.evolution.report.section:world_section"
    arguments = {"figures": figures_in(figures), "template": _TEMPLATE}
    return [drawing_job(job.subject, function, arguments, {"results": job}) for _, job in planned]
