"""The jobs that draw the training experiment's tables and figures."""

from collections.abc import Sequence

from leeway.jobs.job import Job, drawing_job
from leeway.report.plan import figures_in
from leeway.training.plan import has_twins
from leeway.training.report import figures
from leeway.training.settings import Target
from leeway.training.targets.automaton import Automaton


def plan_drawings(planned: Sequence[tuple[Target, Job]]) -> list[Job]:
    function = "leeway.training.report.section:target_section"
    arguments = {"figures": figures_in(figures)}
    jobs = [drawing_job(job.subject, function, arguments, {"results": job}) for _, job in planned]

    with_twins = [dataset for target, dataset in planned if has_twins(target)]
    automata = [dataset for target, dataset in planned if isinstance(target, Automaton)]
    for name, datasets in {"causes": with_twins, "automata": automata}.items():
        if datasets:
            function = f"leeway.training.report.{name}:{name}_section"
            jobs.append(drawing_job("training", function, {}, {"targets": datasets}, part=name))
    return jobs
