"""The report's first section, made from the other sections' double passes."""

from collections import defaultdict
from functools import partial
from typing import Any

import pandas as pd

from leeway.report.figure import Captioned
from leeway.report.overall.figure import KNOWN, caption_of, draw_leeway
from leeway.report.overall.searches import Search
from leeway.report.prose import listing, sentences
from leeway.report.section import DECODED, Section
from leeway.stats.leeway_bounds import shows_leeway

_QUESTIONS = {
    "nudge": "Does {} have leeway of its own, from a nudge alone?",
    "noise": "Does {} have leeway from noise?",
}
_SOURCES = {
    "nudge": "Leeway of their own, made from a tiny nudge",
    "noise": "Leeway that noise lends them",
}
_ACTIVITIES = {"Training": "training", "Decision": "deciding", "Evolution": "evolving"}
_Key = tuple[str, str]  # an experiment and a difference


def overall_section(sections: list[dict[str, Any]]) -> Section:
    section = Section("Leeway", "all entries")
    cells = [
        {"experiment": each["experiment"], **cell} for each in sections for cell in each["passes"]
    ]
    if not cells:
        section.summary = sentences("Cannot tell.", *_what_is_missing(sections))
        return section
    groups = pd.DataFrame(cells).groupby(["experiment", "difference"], sort=False)
    searches = {key: Search.of(pooled) for key, pooled in groups}
    answers = {key: search.answer() for key, search in searches.items()}
    section.summary = sentences(_in_plain_words(searches, answers), *_what_is_missing(sections))
    section.answers = {
        _QUESTIONS[difference].format(_ACTIVITIES[experiment]): answer
        for (experiment, difference), answer in answers.items()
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
    draw = partial(draw_leeway, best)
    section.figures["leeway"] = Captioned(draw, caption_of(best), "cells", tuple(section.answers))
    return section


def _in_plain_words(searches: dict[_Key, Search], answers: dict[_Key, list[str]]) -> str:
    verdicts = {key: answer[0].partition(":")[0] for key, answer in answers.items()}
    said = set(verdicts.values())
    clauses = ["Yes, in places" if "Yes" in said else "No" if said == {"No"} else "Cannot tell"]
    for difference, source in _SOURCES.items():
        activities = defaultdict(list)
        for (experiment, own), word in verdicts.items():
            if own == difference:
                found = searches[experiment, own].best.query("found")
                decoded = word == "Yes" and found["entry"].str.endswith(DECODED).all()
                caveat = ", but only as a fitted readout decodes it" if decoded else ""
                activities[word.lower(), caveat].append(_ACTIVITIES[experiment])
        parts = [
            f"{word} for {listing(names)}{caveat}" for (word, caveat), names in activities.items()
        ]
        if parts:
            clauses.append(f"{source}: {'; '.join(sorted(parts, reverse=True))}")
    return ". ".join(clauses) + "."


def _what_is_missing(sections: list[dict[str, Any]]) -> list[str]:
    run = {each["experiment"] for each in sections}
    measured = {each["experiment"] for each in sections if each["passes"]}
    missing = {
        "Run, but with no measure of leeway": run - measured,
        "Not run": {*_ACTIVITIES} - run,
    }
    return [
        f"{why}: {listing(name for each, name in _ACTIVITIES.items() if each in experiments)}."
        for why, experiments in missing.items()
        if experiments
    ]


def _best_sampled(controls: pd.DataFrame) -> pd.DataFrame:
    """The known systems, as they ran beside the experiment that has the most pairs."""
    most = controls.groupby("difference")["pairs"].transform("max")
    shown = controls[controls["pairs"] == most].drop_duplicates(["system", "difference"])
    return shown.assign(experiment=KNOWN, entry=shown["system"], found=shows_leeway(shown))
