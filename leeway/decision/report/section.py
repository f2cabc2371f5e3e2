"""The report's section on one network."""

from collections.abc import Sequence

import xarray as xr

from leeway.decision.report import answers, questions
from leeway.decision.report.flags import absent_flags, cell_flags, chaos_flags, trial_flags
from leeway.decision.report.tables import tabulate
from leeway.decision.settings import Scoring
from leeway.jobs.code import Code
from leeway.report.section import Section


def network_section(results: xr.Dataset, figures: Sequence[Code], scoring: Scoring) -> Section:
    flags = absent_flags(results)
    if not results["present"].any():
        section = Section.about("Decision", results, {}, flags)
        section.answers = {
            questions.LEEWAY: ["Not run: every world died out, and left no controller."]
        }
        section.table_behind = {questions.LEEWAY: "flags"}
        return section
    results = results.sortby(["gain", "noise"]).isel(seed=results["present"].values)
    tables = tabulate(results, scoring)
    flags += cell_flags(results) + chaos_flags(results, tables) + trial_flags(results)
    section = Section.about("Decision", results, tables, flags)
    section.origin["weights"] = scoring.weights.model_dump_json()
    section.add_figures(figures, results, tables)
    section.answers = answers.about_a_network(results, tables)
    return section
