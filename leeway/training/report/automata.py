"""The section on accuracy against steps, which reads all automata as points of one sweep."""

from dataclasses import replace
from functools import partial

import pandas as pd
import xarray as xr

from leeway.report.figure import Captioned
from leeway.report.flags import origin_flags
from leeway.report.prose import counted, estimate, listing
from leeway.report.section import Section
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.store.datasets import settings_of
from leeway.sweeps.marks import curves
from leeway.sweeps.measures import Measured
from leeway.sweeps.stacking import named_points
from leeway.sweeps.summary import Summary
from leeway.training.report.main_measures import main_measures

_QUESTION = "How many steps ahead can an automaton be predicted?"
_CAPTION = (
    "Accuracy against steps. A network that beats the majority guess has found a shortcut through"
    " those steps. One that fails proves nothing, since a shortcut may be hard to learn."
)


def automata_section(targets: list[xr.Dataset]) -> Section:
    named = named_points(targets)
    points = [
        ({key: settings_of(results)[key] for key in ("steps", "rule")}, results)
        for results in named.values()
    ]
    found = Summary.of(points, _accuracy)
    answers = {_QUESTION: [_in_plain_words(found.table), *_by_rule(found.table)]}
    tables = {"automata": found.table}
    section = Section("Training", "automata", tables, {}, answers, origin_flags(named))
    section.table_behind = {_QUESTION: "automata"}
    if found.defined:
        draw = partial(curves, found)
        section.figures["automata"] = Captioned(draw, _CAPTION, "automata", (_QUESTION,))
    return section


def _in_plain_words(table: pd.DataFrame) -> str:
    table = table.assign(
        beats=(table["low"] > table["baseline"]) & (table["seeds"] >= FEWEST_SEEDS)
    )
    reaches = []
    for rule, own in table.groupby("swept_rule", sort=False):
        beats = own.groupby("swept_steps")["beats"].all()
        shown, others = listing(beats.index[beats]), listing(beats.index[~beats])
        parts = [shown and f"at {shown}", others and f"not shown at {others}"]
        reaches.append(f"for Rule {rule}, {', and '.join(filter(None, parts))}")
    return f"The steps at which every dropout beats the majority guess: {'; '.join(reaches)}."


def _by_rule(table: pd.DataFrame) -> list[str]:
    return [
        f"Rule {rule} at dropout {dropout:g}. "
        + "; ".join(
            f"{counted(each['swept_steps'], 'step')}: {estimate(each, percent=True)} against"
            f" {each['baseline']:.1%}"
            for _, each in own.sort_values("swept_steps").iterrows()
        )
        for (rule, dropout), own in table.groupby(["swept_rule", "dropout"], sort=False)
    ]


def _accuracy(results: xr.Dataset) -> Measured:
    measured = main_measures(results)
    return replace(measured, measures={"accuracy": measured.measures["accuracy"]})
