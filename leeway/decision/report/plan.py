"""The jobs that draw the decision experiment's tables and figures."""

from collections.abc import Sequence

from leeway.decision.networks.evolved import Evolved
from leeway.decision.networks.random import Random
from leeway.decision.networks.trained import Trained
from leeway.decision.settings import Network, Scoring
from leeway.jobs.job import Job, drawing_job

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


def plan_drawings(planned: Sequence[tuple[Network, Job]]) -> list[Job]:
    jobs = []
    for network, dataset in planned:
        tables = _TABLES + ["mean_field"] * isinstance(network, Random)
        figures = _FIGURES + ["learning"] * isinstance(network, Trained)
        function, scoring = "leeway.decision.report.section:network_section", network.only(Scoring)
        jobs.append(
            drawing_job(
                dataset.subject,
                function,
                {"scoring": scoring},
                {"results": dataset},
                tables,
                figures,
            )
        )

    evolved = {
        (n.of_kind.world, n.of_kind.path, n.of_kind.group): job
        for n, job in planned
        if isinstance(n, Evolved)
    }
    for (world, path, group), job in evolved.items():
        if group == "descendants" and (founders := evolved.get((world, path, "founders"))):
            function, names = (
                "leeway.decision.report.evolved_section:evolved_section",
                ["evolution"],
            )
            both = {"founders": founders, "descendants": job}
            jobs.append(drawing_job(job.subject, function, {}, both, names, names, "evolution"))
    return jobs
