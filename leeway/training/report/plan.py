"""The jobs that draw the training experiment's tables and figures."""

from collections.abc import Sequence
from typing import Any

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
    overviews = {
        "causes": [each.dataset for each in planned if has_twins(each.entry)],
        "automata": [each.dataset for each in planned if _is_rule_and_steps(each.entry)],
    }
    for name, datasets in overviews.items():
        if datasets:
            function = f"leeway.training.report.{name}:{name}_section"
            jobs.append(drawing_job("training", function, {}, {"targets": datasets}, part=name))
    return jobs


def _is_rule_and_steps(target: Any) -> bool:
    return set(target.sweep) <= {"rule", "steps"} and isinstance(target, Automaton)
