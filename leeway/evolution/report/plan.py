"""The jobs that draw the evolution experiment's tables and figures."""

from collections.abc import Sequence
from pathlib import Path

from leeway.evolution.report import figures
from leeway.jobs.code import Code
from leeway.jobs.job import Job
from leeway.report.plan import figures_in
from leeway.sweeps.plan import Planned, plan_sections

_MAIN_MEASURES = Code("leeway.evolution.report.main_measures", "main_measures")
_TEMPLATE = Path(__file__).with_name("watch.html")


def plan_drawings(planned: Sequence[Planned]) -> list[Job]:
    function = "leeway.evolution.report.section:world_section"
    arguments = {"figures": figures_in(figures), "template": _TEMPLATE}
    return plan_sections(planned, function, arguments, _MAIN_MEASURES)
