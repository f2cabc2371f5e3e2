"""The report's section on one world."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from leeway.evolution.report import answers
from leeway.evolution.report.flags import world_flags
from leeway.evolution.report.tables import tabulate
from leeway.evolution.report.watch import watch_page
from leeway.jobs.code import Code
from leeway.report.section import Section
from leeway.store.datasets import settings_of


def world_section(results: xr.Dataset, figures: Sequence[Code], template: Path | None) -> Section:
    tables = tabulate(results)
    section = Section.about("Evolution", results, tables, world_flags(results))
    if template:
        section.pages = {f"watch/{section.title}.html": watch_page(results, template)}
    section.add_figures(figures, results, tables)
    section.answers = answers.about_a_world(tables, settings_of(results)["plasticity"])
    return section
