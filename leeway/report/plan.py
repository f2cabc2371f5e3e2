"""The jobs that draw the overall answer and write the report. It imports no figure."""

from dataclasses import replace
from difflib import get_close_matches
from fnmatch import filter as matching
from pathlib import Path
from types import ModuleType

from leeway.config.kinds import names_in
from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.jobs.job import Job, drawing_job, with_needs
from leeway.report.settings import Figures

_TEMPLATE = Path(__file__).with_name("templates") / "page.html"


def figures_in(folder: ModuleType) -> list[Code]:
    return [Code(f"{folder.__name__}.{name}", "draw") for name in names_in(folder)]


def with_overall_answer(drawings: list[Job], look: Figures) -> list[Job]:
    """The overall answer's job and then the others, all with the figures' settings."""
    if not drawings:
        return []
    settings = look.model_dump(by_alias=True)
    drawings = [replace(job, settings=settings) for job in drawings]
    function = "leeway.report.overall.section:overall_section"
    overall = drawing_job("study", function, {}, {"sections": drawings}, part="leeway")
    drawings = [replace(overall, settings=settings), *drawings]
    _check_chosen(look.chosen or [], [name for job in drawings for name in _figure_names(job)])
    return drawings


def plan_report(drawings: list[Job]) -> Job:
    arguments = {
        "template": _TEMPLATE,
        "parts": sorted(_TEMPLATE.parent.iterdir()),
        "timings": [[job.experiment, job.stage, str(job.timing)] for job in with_needs(drawings)],
    }
    function, products = "leeway.report.page:Report", [Path("report.html")]
    return Job("report", "", function, arguments, {"sections": drawings}, products)


def _figure_names(job: Job) -> list[str]:
    """Those that it may draw. A job that lists no figures has one, named as its part is."""
    names = [code.file_name for code in job.arguments.get("figures", [])] or [job.part[1:]]
    return [f"{job.subject.replace('/', '-')}-{name}" for name in names]


def _check_chosen(patterns: list[str], names: list[str]) -> None:
    for pattern in patterns:
        if not matching(names, pattern):
            nearest = ", ".join(get_close_matches(pattern, names, cutoff=0))
            raise LeewayError(
                f"figures.only: this study has no figure {pattern}. The nearest are {nearest}."
            )
