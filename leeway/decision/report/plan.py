"""The jobs that draw the decision experiment's tables and figures."""

from collections.abc import Sequence

from leeway.decision.networks.evolved import Evolved
from leeway.decision.report import figures
from leeway.decision.settings import Network, Scoring
from leeway.jobs.job import Job, drawing_job
from leeway.report.plan import figures_in


def plan_drawings(planned: Sequence[tuple[Network, Job]]) -> list[Job]:
    function = "leeway.decision.report.section:network_section"
    jobs = []
    for network, dataset in planned:
        arguments = {"figures": figures_in(figures), "scoring": network.only(Scoring)}
        jobs.append(drawing_job(dataset.subject, function, arguments, {"results": dataset}))

    evolved = {
        (n.of_kind.world, n.of_kind.path, n.of_kind.group): job
        for n, job in planned
        if isinstance(n, Evolved)
    }
    for (world, path, group), job in evolved.items():
        if group == "descendants" and (founders := evolved.get((world, path, "founders"))):
            function = "leeway.decision.report.evolved_section:evolved_section"
            both = {"founders": founders, "descendants": job}
            jobs.append(drawing_job(job.subject, function, {}, both, "evolution"))
    return jobs
