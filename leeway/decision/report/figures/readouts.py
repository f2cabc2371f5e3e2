"""What a network decides, beside what could be decoded from it."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.decision.report.marks import measure_map, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables

_TITLES = {"top_accuracy": "its own output", "decodable_accuracy": "a fitted readout"}


@drawing(
    "Deciding and decoding. The median accuracy at the strongest coherence, on the same trials. A"
    " fitted readout shows what the state holds, whether or not the network uses it. Guessing"
    " gives 0.5.",
    when=lambda results, tables: "decodable_accuracy" in results,
    place=65,
    table="cells",
    about=questions.INFORMED,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, axes = style.panels(2)
    for ax, (name, title) in zip(axes, _TITLES.items(), strict=True):
        measure_map(tables, ax, name, title, (0, 1), "PuOr_r")
    return with_key(figure)
