"""The jobs that draw the decision experiment's tables and figures."""

from collections.abc import Sequence
from typing import Any

from leeway.decision.report import figures
from leeway.decision.settings import Network, Scoring
from leeway.jobs.code import Code
from leeway.jobs.job import Job
from leeway.report.plan import figures_in
from leeway.sweeps.plan import Planned, plan_sections

_MAIN_MEASURES = Code("leeway.decision.report.main_measures", "main_measures")


def plan_drawings(planned: Sequence[Planned]) -> list[Job]:
    function = "leeway.decision.report.section:network_section"
    arguments = {"figures": figures_in(figures)}
    return plan_sections(planned, function, arguments, _MAIN_MEASURES, _scoring)


def _scoring(network: Network) -> dict[str, Any]:
    return {"scoring": network.only(Scoring)}
