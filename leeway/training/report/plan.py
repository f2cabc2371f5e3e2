"""The jobs that draw the training experiment's tables and figures."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.jobs.job import Job, drawing_job
from leeway.report.plan import figures_in
from leeway.sweeps.plan import Planned, plan_sections
from leeway.training.plan import has_twins
from leeway.training.report import figures
from leeway.training.targets.automaton import Automaton

_MAIN_MEASURES = Code("leeway.training.report.main_measures", "main_measures")


def plan_drawings(planned: Sequence[Planned]) -> list[Job]:
    function = "leeway.training.report.section:target_section"
    jobs = plan_sections(planned, function, {"figures": figures_in(figures)}, _MAIN_MEASURES)
    check_dropouts_are_shared(planned)
    for each in planned:
        if len(each.entry.sweep) == 1 and {"barrier", "error_barrier"} & set(each.entry.metrics):
            function, own = "leeway.training.report.barriers:barriers_section", each.dataset
            jobs.append(drawing_job(own.subject, function, {}, {"results": own}, part="barriers"))
    overviews = {
        "causes": [each.dataset for each in planned if has_twins(each.entry)],
        "automata": [each.dataset for each in planned if _is_rule_and_steps(each.entry)],
    }
    for name, datasets in overviews.items():
        if datasets:
            function = f"leeway.training.report.{name}:{name}_section"
            jobs.append(drawing_job("training", function, {}, {"targets": datasets}, part=name))
    return jobs


def check_dropouts_are_shared(planned: Sequence[Planned]) -> None:
    """The rates of the user's own models are known only once those have been tried."""
    rates = {
        each.entry.name: [set((job.settings or {})["dropout"]) for _, job in each.points]
        for each in planned
    }
    for entry in (each.entry for each in planned if each.entry.against):
        if any(a.isdisjoint(b) for a, b in product(rates[entry.name], rates[entry.against])):
            raise LeewayError(
                f"{entry.name} and {entry.against} share no dropout, so they cannot be contrasted."
                " Set the same `dropout` for both."
            )


def _is_rule_and_steps(target: Any) -> bool:
    return set(target.sweep) <= {"rule", "steps"} and isinstance(target, Automaton)
