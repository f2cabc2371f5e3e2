"""The report's section on one world."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from leeway.evolution.report import answers
from leeway.evolution.report.tables import tabulate
from leeway.evolution.report.watch import watch_page
from leeway.jobs.code import Code
from leeway.report.prose import listing
from leeway.report.section import Section


def world_section(results: xr.Dataset, figures: Sequence[Code], template: Path) -> Section:
    tables = tabulate(results)
    section = Section.about("Evolution", results, tables, _flags(results))
    section.pages = {f"watch/{section.title}.html": watch_page(results, template)}
    section.add_figures(figures, results, tables)
    section.answers = answers.about_a_world(tables)
    return section


def _flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "died out, so all tests of their descendants are undefined": results["extinct"],
        "ran out of slots and refused births, so storage limited them; raise slots_per_cell": (
            results["refused"][:, -1] > 0
        ),
    }
    return [
        f"{len(seeds)} of {results.sizes['seed']} worlds {what} (seed{'s' * (len(seeds) > 1)}"
        f" {listing(seeds)})."
        for what, holds in kinds.items()
        if len(seeds := results["seed"].values[holds.values])
    ]
