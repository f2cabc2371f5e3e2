"""Every measure over gain and noise."""

from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.hypotheses import of_cells
from leeway.decision.report.marks import measure_map, outline, titled, with_key
from leeway.decision.report.wording import readout_name
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows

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


@drawing(
    lambda results, tables: (
        f"Maps of the main measures, as medians over seeds. Choices are by {readout_name(results)}."
        " Cells are evenly spaced whatever their values. The exponent under evidence is at full"
        f" coherence, the horizon is for a pulse of {results['pulse'].values[1]:g}, and accuracy is"
        " at the coherence that decision time uses."
    ),
    place=70,
    table="cells",
    about=(questions.CHAOTIC, questions.INFORMED),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(len(_TITLES), height=1.8)
    cells = tables["cells"]
    reach = cells[cells["quantity"].isin(["ftle", "driven_ftle"])]["estimate"].abs().max()
    flips = rows(cells, quantity="flip_probability")["estimate"].max()
    about_zero = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    scales: dict[str, dict[str, Any]] = {"ftle": about_zero, "driven_ftle": about_zero}
    scales["flip_probability"] = {"vmin": 0, "vmax": max(0.5, flips)}
    for ax, (name, title) in zip(axes, _TITLES.items(), strict=True):
        measure_map(tables, ax, name, titled(results[name], title), **scales.get(name, {}))
    outline(axes[0], of_cells(tables["tests"], quantity="ftle"), "above", "shown to be chaotic")
    return with_key(figure, "never decides")
