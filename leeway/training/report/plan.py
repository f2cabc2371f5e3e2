"""The jobs that draw the training experiment's tables and figures."""

from collections.abc import Sequence

from leeway.jobs.job import Job, drawing_job
from leeway.training.plan import has_twins
from leeway.training.settings import Target
from leeway.training.targets.automaton import Automaton


def plan_drawings(planned: Sequence[tuple[Target, Job]]) -> list[Job]:
    jobs = []
    for target, dataset in planned:
        tables = ["runs", "summary", "behaviours", "shortcuts"]
        figures = ["fits", "loss", "rounds"]
        if target.metrics:
            tables += ["distance", "growth"]
            figures += ["distance", "layers"]
        if {"aligned", "function"}.issubset(target.metrics):
            figures += ["weights_and_function"]
        figures += ["behaviours"]
        if has_twins(target):
            tables += ["twins", "twin_gaps", "twin_growth"]
            figures += ["twins"]
        if target.masks and any(target.dropout):
            tables += ["monte_carlo"]
            figures += ["monte_carlo"]
        figures += ["shortcuts"]
        function = "leeway.training.report.section:target_section"
        jobs.append(
            drawing_job(dataset.subject, function, {}, {"results": dataset}, tables, figures)
        )

    with_twins = [dataset for target, dataset in planned if has_twins(target)]
    automata = [dataset for target, dataset in planned if isinstance(target, Automaton)]
    for name, datasets in {"causes": with_twins, "automata": automata}.items():
        if datasets:
            function = f"leeway.training.report.section:{name}_section"
            jobs.append(
                drawing_job(
                    "training", function, {}, {"targets": datasets}, [name], [name], part=name
                )
            )
    return jobs
