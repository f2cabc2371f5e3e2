"""The report's first section, made from the other sections' double passes."""

from functools import partial
from typing import Any

import pandas as pd

from leeway.report.overall.figure import CAPTION, KNOWN, draw_leeway
from leeway.report.overall.searches import Search
from leeway.report.section import Captioned, Section
from leeway.stats.leeway_bounds import LEAST_LEEWAY, testable

_QUESTIONS = {
    "nudge": "Does {} have leeway of its own, from a nudge alone?",
    "noise": "Does {} have leeway from noise?",
}
_ACTIVITIES = {"Training": "training", "Decision": "deciding", "Evolution": "evolving"}


def overall_section(sections: list[dict[str, Any]]) -> Section:
    section = Section("Leeway", "all entries")
    cells = [
        {"experiment": each["experiment"], "entry": each["title"], **cell}
        for each in sections
        for cell in each["passes"]
    ]
    if not cells:
        return section
    groups = pd.DataFrame(cells).groupby(["experiment", "difference"], sort=False)
    searches = {key: Search.of(pooled) for key, pooled in groups}
    section.answers = {
        _QUESTIONS[difference].format(_ACTIVITIES[experiment]): search.answer()
        for (experiment, difference), search in searches.items()
    }
    controls = pd.concat(
        search.controls.assign(experiment=experiment, searched=search.searched)
        for (experiment, _), search in searches.items()
    )
    section.tables = {
        "cells": pd.concat(each.cells.assign(searched=each.searched) for each in searches.values()),
        "controls": controls,
    }
    best = pd.concat([*(each.best for each in searches.values()), _best_sampled(controls)])
    section.figures["leeway"] = Captioned(partial(draw_leeway, best), CAPTION)
    return section


def _best_sampled(controls: pd.DataFrame) -> pd.DataFrame:
    """The known systems, as they ran beside the experiment that has the most pairs."""
    most = controls.groupby("difference")["pairs"].transform("max")
    shown = controls[controls["pairs"] == most].drop_duplicates(["system", "difference"])
    found = testable(shown) & (shown["low"] > LEAST_LEEWAY)
    return shown.assign(experiment=KNOWN, entry=shown["system"], found=found)
