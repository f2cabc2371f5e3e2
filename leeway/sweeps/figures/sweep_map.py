"""Each main measure over two swept keys."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import number, rows
from leeway.sweeps.labels import in_words
from leeway.sweeps.marks import name_axis, ordered, room_below, wrapped
from leeway.sweeps.summary import Summary

_MOST_WRITTEN = 4, 8  # columns and rows of a map that has room for its values


def _caption(found: Summary) -> str:
    return (
        f"The main measures over {found.swept}, as medians over seeds or pairs of seeds, or as"
        f" shares of seeds.{found.note_on_means} Grey is undefined, or infinite where it says so."
    )


@drawing(
    _caption,
    when=lambda found: isinstance(found, Summary) and len(found.keys) == 2,
    place=10,
    table="sweep",
)
def draw(found: Summary) -> Figure:
    x, y = found.keys
    columns, index = ordered(found.table[x]), ordered(found.table[y])
    figure, axes = style.panels(len(found.measures), height=2 + room_below(columns))
    for ax, (name, measure) in zip(axes, found.measures.items(), strict=True):
        cell = found.typical_of(found.rows_of(name), found.axes_of(name)[2:])
        grid = rows(found.rows_of(name), **cell).pivot(index=y, columns=x, values="estimate")
        _heatmap(ax, grid.reindex(index=index, columns=columns), measure.is_share)
        ax.set_title("\n".join(filter(None, [wrapped(measure.label, 32), in_words(cell)])))
        name_axis(ax.xaxis, x, columns)
        name_axis(ax.yaxis, y, index)
    return figure


def _heatmap(ax: Axes, grid: pd.DataFrame, is_share: bool) -> None:
    values = grid.to_numpy(float)
    least, most = (0, 1) if is_share else (None, None)
    image = ax.imshow(values, cmap="viridis", vmin=least, vmax=most, origin="lower", aspect="auto")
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
