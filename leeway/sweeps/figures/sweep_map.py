"""Each main measure over two swept keys."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import number, rows, sentences
from leeway.sweeps.labels import in_words
from leeway.sweeps.marks import name_axis, note_on_undefined, ordered, room_below, wrapped
from leeway.sweeps.measures import Measure
from leeway.sweeps.summary import Summary

_MOST_WRITTEN = 4, 8  # columns and rows of a map that has room for its values


def _caption(found: Summary) -> str:
    drawn = np.array([_grid(found, name)[1] for name in found.defined], float)
    return sentences(
        f"The main measures over {found.swept}, as medians over seeds or pairs of seeds, or as"
        f" shares of seeds.{found.note_on_means}",
        not np.isfinite(drawn).all() and "Grey is undefined, or infinite where it says so.",
        note_on_undefined(found),
    )


@drawing(
    _caption,
    when=lambda found: isinstance(found, Summary) and len(found.keys) == 2 and found.defined,
    place=10,
    table="sweep",
)
def draw(found: Summary) -> Figure:
    x, y = found.keys
    columns, index = ordered(found.table[x]), ordered(found.table[y])
    figure, axes = style.panels(len(found.defined), height=2 + room_below(columns))
    for ax, (name, measure) in zip(axes, found.defined.items(), strict=True):
        cell, grid = _grid(found, name)
        _heatmap(ax, grid, measure)
        ax.set_title("\n".join(filter(None, [wrapped(measure.label, 32), in_words(cell)])))
        name_axis(ax.xaxis, x, columns)
        name_axis(ax.yaxis, y, index)
    return figure


def _grid(found: Summary, name: str) -> tuple[dict[str, object], pd.DataFrame]:
    """The cell that a measure is shown in, and its estimates there."""
    x, y = found.keys
    cell = found.typical_defined(name, found.axes_of(name)[2:])
    grid = rows(found.rows_of(name), **cell).pivot(index=y, columns=x, values="estimate")
    return cell, grid.reindex(index=ordered(found.table[y]), columns=ordered(found.table[x]))


def _heatmap(ax: Axes, grid: pd.DataFrame, measure: Measure) -> None:
    values = grid.to_numpy(float)
    scale = style.colour_scale(values, 0, measure.possible[1])
    image = ax.imshow(values, cmap="viridis", origin="lower", aspect="auto", **scale)
    ax.set_facecolor("0.85")
    has_room = values.shape[1] <= _MOST_WRITTEN[0] and len(values) <= _MOST_WRITTEN[1]
    if not has_room and np.isfinite(values).any():
        ax.figure.colorbar(image, ax=ax)
    for (row, column), value in np.ndenumerate(values):
        if np.isinf(value):
            ax.text(column, row, "∞", ha="center", va="center")
        elif has_room and np.isfinite(value):
            colour = "white" if sum(image.to_rgba(value)[:3]) < 1.4 else "black"
            ax.text(
                column, row, number(value), ha="center", va="center", color=colour, size="x-small"
            )
