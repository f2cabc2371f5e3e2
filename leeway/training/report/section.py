"""The report's section on one target."""

from collections.abc import Sequence

import xarray as xr

from leeway.jobs.code import Code
from leeway.report.section import Section
from leeway.training.report.answers.target import TABLE_BEHIND, about_a_target
from leeway.training.report.flags import comparison_flags, run_flags
from leeway.training.report.tables import tabulate


def target_section(results: xr.Dataset, figures: Sequence[Code]) -> Section:
    tables = tabulate(results)
    section = Section.about(
        "Training", results, tables, [*run_flags(results), *comparison_flags(results)]
    )
    section.add_figures(figures, results, tables)
    section.answers = about_a_target(results, tables)
    section.table_behind = TABLE_BEHIND
    return section
