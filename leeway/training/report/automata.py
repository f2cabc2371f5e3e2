"""The section on accuracy against steps, which reads all automata as points of one sweep."""

from dataclasses import replace
from functools import partial

import xarray as xr

from leeway.report.figure import Captioned
from leeway.report.flags import origin_flags
from leeway.report.section import Section
from leeway.store.datasets import settings_of
from leeway.sweeps.answers import about_a_sweep
from leeway.sweeps.marks import curves
from leeway.sweeps.measures import Measured
from leeway.sweeps.stacking import named_points
from leeway.sweeps.summary import Summary
from leeway.training.report.main_measures import main_measures

_CAPTION = (
    "Accuracy against steps. A network that beats the majority guess has found a shortcut through"
    " those steps. One that fails proves nothing: Rule 90 has a closed form, which is a parity and"
    " hard to learn."
)


def automata_section(targets: list[xr.Dataset]) -> Section:
    named = named_points(targets)
    points = [
        ({key: settings_of(results)[key] for key in ("steps", "rule")}, results)
        for results in named.values()
    ]
    found = Summary.of(points, _accuracy)
    return Section(
        "Training",
        "automata",
        {"automata": found.table},
        {"automata": Captioned(partial(curves, found), _CAPTION)},
        {"How many steps ahead can an automaton be predicted?": about_a_sweep(found)},
        origin_flags(named),
    )


def _accuracy(results: xr.Dataset) -> Measured:
    measured = main_measures(results)
    return replace(measured, measures={"accuracy": measured.measures["accuracy"]})
