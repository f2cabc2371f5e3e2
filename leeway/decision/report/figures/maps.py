"""Every measure over gain and noise."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.hypotheses import of_cells
from leeway.decision.report.marks import (
    has_map,
    horizon_span,
    measure_map,
    outline,
    titled,
    with_key,
)
from leeway.decision.report.scores import bounds_of
from leeway.decision.report.wording import readout_name
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, sentences

_TITLES = {
    "ftle": "exponent in silence",
    "driven_ftle": "exponent under evidence",
    "flip_probability": "flips in silence",
    "horizon": "horizon",
    "decision_time": "decision time",
    "accuracy": "accuracy",
    "slope": "psychometric slope",
    "mutual_information": "information",
    "flexibility": "flexibility",
}
_EXPONENTS, _LEAST_REACH = ["ftle", "driven_ftle"], 0.1


@drawing(
    lambda results, tables: sentences(
        f"Maps of the main measures, as medians over seeds. Choices are by {readout_name(results)}."
        " Cells are evenly spaced whatever their values. The exponent under evidence is at full"
        f" coherence, the horizon is for a pulse of {results['pulse'].values[1]:g}, and accuracy is"
        " at the coherence that decision time uses.",
        not has_map(tables, "decision_time")
        and "Decision time has no map, since the median seed decides in no cell.",
    ),
    place=70,
    table="cells",
    about=(questions.CHAOTIC, questions.INFORMED),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    names, cells = [name for name in _TITLES if has_map(tables, name)], tables["cells"]
    figure, axes = style.panels(len(names), height=1.8)
    exponents = cells[cells["quantity"].isin(_EXPONENTS)]["estimate"]
    reach = max(_LEAST_REACH, exponents.abs().replace(np.inf, 0).max())
    spans = {name: (0.0, bound) for name, bound in bounds_of(results).items()}
    spans |= dict.fromkeys(_EXPONENTS, (-reach, reach))
    spans |= dict.fromkeys(["horizon", "decision_time"], horizon_span(results))
    spans |= {"flip_probability": (0, 0.5), "accuracy": (0.5, 1)}
    for ax, name in zip(axes, names, strict=True):
        title, colours = (
            titled(results[name], _TITLES[name]),
            "RdBu_r" if name in _EXPONENTS else "viridis",
        )
        measure_map(tables, ax, name, title, spans[name], colours)
    outline(axes[0], of_cells(tables["tests"], quantity="ftle"), "above", "shown to be chaotic")
    return with_key(figure, "never decides")
