"""The jobs that draw the evolution experiment's tables and figures."""

from dataclasses import replace
from pathlib import Path

from leeway.evolution.settings import World
from leeway.jobs.job import Job, drawing_job

_TESTS = ["population", "adaptation", "memory", "plasticity", "inheritance", "replay"]
_TEMPLATE = Path(__file__).with_name("watch.html")


def plan_drawings(planned: list[tuple[World, Job]]) -> list[Job]:
    jobs = []
    for world, dataset in planned:
        function, tables = (
            "leeway.evolution.report.section:world_section",
            [*_TESTS, "effects", "lineages"],
        )
        job = drawing_job(
            dataset.subject, function, {"template": _TEMPLATE}, {"results": dataset}, tables, _TESTS
        )
        jobs.append(replace(job, products=[*job.products, Path("watch", f"{world.name}.html")]))
    return jobs
