"""The answers about a target. Each question is answered at every dropout."""

from collections.abc import Callable

import xarray as xr

from leeway.report.prose import Answers, Tables, listing, rows
from leeway.training.report import questions
from leeway.training.report.answers import causes, divergence, paths, runs, shortcuts

Answering = Callable[[xr.Dataset, Tables], list[str]]  # from both at one dropout

# Each question, the table without which it is not asked, and its answer.
_QUESTIONS: list[tuple[str, str, Answering]] = [
    (questions.LEEWAY, "leeway", runs.about_leeway),
    (questions.LEARNED, "summary", runs.about_the_end),
    (questions.DIFFER, "distance", divergence.differ),
    (questions.MOVE_APART, "growth", divergence.move_apart),
    (questions.CAUSES, "causes", causes.about_twins),
    (questions.BARRIER, "barriers", paths.about_barriers),
    (questions.STABILITY, "stability", paths.about_stability),
    (questions.SEEDS_NEEDED, "seeds_needed", runs.about_variance),
    (questions.MASKS, "monte_carlo", runs.about_masks),
    (questions.SHORTCUT, "shortcuts", shortcuts.shortcut),
]
TABLE_BEHIND = {question: table for question, table, _ in _QUESTIONS}


def about_a_target(results: xr.Dataset, tables: Tables) -> Answers:
    answers = {}
    for question, table, answer in _QUESTIONS:
        if table in tables and (lines := at_each_dropout(answer, results, tables)):
            answers[question] = lines
    return answers


def at_each_dropout(answer: Answering, results: xr.Dataset, tables: Tables) -> list[str]:
    """One answer, which says where it holds. A dropout without any lines is passed over."""
    found, counted = {}, results.assign_attrs(dropouts=results.sizes["dropout"])
    for at, dropout in enumerate(results["dropout"].values):
        own = {
            name: rows(table, dropout=dropout) if "dropout" in table else table
            for name, table in tables.items()
        }
        if lines := answer(counted.isel(dropout=at), own):
            found[f"{dropout:g}"] = lines
    if results.sizes["dropout"] == 1 or not found:
        return next(iter(found.values()), [])

    first, *_ = found.values()
    headline = " ".join(f"At dropout {dropout}: {lines[0]}" for dropout, lines in found.items())
    if len(found) > 1 and all(lines[0] == first[0] for lines in found.values()):
        headline = f"{first[0]} That holds at dropouts {listing(found)}."
    # Only the first line is in view, so it has each dropout's number.
    leading = {dropout: lines[1] for dropout, lines in found.items() if lines[1:]}
    lead = " ".join(f"Dropout {dropout}. {line.rstrip('.')}." for dropout, line in leading.items())
    shared = [line for line in first[2:] if all(line in lines for lines in found.values())]
    own_lines = [
        f"Dropout {dropout}. {line}"
        for dropout, lines in found.items()
        for line in lines[2:]
        if line not in shared
    ]
    return [headline, *filter(None, [lead]), *own_lines, *shared]
