"""What the figures of sweeps and contrasts share: a panel for each measure, along its axes."""

import math
import textwrap
from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from leeway.report import style
from leeway.report.prose import listing, rows
from leeway.sweeps.labels import SWEPT, in_words, text_of
from leeway.sweeps.measures import UNBOUNDED, Estimates, Limits, Measure

_MOST_LINES, _FEWEST_LINES, _MOST_POINTS = 8, 3, 48  # that a panel has room for
_LETTER = 0.055  # inches, in a tick's label
_MOST_PANELS = 6  # beyond this, only the typical value of a third axis gets panels
_HOLLOW: dict[str, Any] = {"ls": "", "mfc": "white", "mew": 0.7, "ms": 4, "clip_on": False}
_LOOKS = [("viridis", "o"), ("copper", "s")]  # of the lines along one axis, and along another


@dataclass(frozen=True)
class Panel:
    measure: Measure
    rows: pd.DataFrame
    x: str | None
    by: str | None  # each value of this axis has a line
    fixed: dict[str, Any]  # the one value of every other axis

    @property
    def open_at(self) -> Limits:
        """An interval that gets this far rules nothing out on that side."""
        if "differs" in self.rows:
            return self.measure.possible_difference
        return self.measure.possible if self.measure.by_mean else UNBOUNDED


def curves(found: Estimates) -> Figure:
    """Each measure's estimates and intervals. Those that a contrast shows to differ are filled."""
    panels = _panels(found, every_cell=True)
    if len(panels) > _MOST_PANELS:
        panels = _panels(found, every_cell=False)
    room = max((room_below(ordered(each.rows[each.x])) for each in panels if each.x), default=0)
    figure, axes = style.panels(len(panels), height=1.9 + room)
    coloured = [axis for axis, _ in Counter(each.by for each in panels if each.by).most_common()]
    key: dict[str, Line2D] = {}
    for ax, panel in zip(axes, panels, strict=True):
        key |= _draw(ax, panel, *_LOOKS[coloured.index(panel.by) % 2 if panel.by else 0])
    if key:
        figure.set_figheight(figure.get_figheight() + 0.15 * math.ceil(len(key) / 4))
        figure.legend(key.values(), key, loc="outside lower center", ncols=min(len(key), 4))
    return figure


def note_on_undefined(found: Estimates) -> str:
    """A caption's sentence on the measures that have no panel, if there are any."""
    names = [each.name for name, each in found.measures.items() if name not in found.defined]
    return f"Undefined throughout, and not drawn: {listing(names, len(names))}." if names else ""


def ordered(values: pd.Series) -> list[Any]:
    """Numbers from the least, and other labels as they were given."""
    distinct = values.unique().tolist()
    return sorted(distinct) if pd.api.types.is_numeric_dtype(values) else distinct


def name_axis(axis: Any, column: str, values: list[Any]) -> None:
    """Labels for evenly spaced values, as many as there is room for."""
    texts = [style.as_text(text) for text in _ticks(values)]
    every = 1 + (len(values) - 1) // 12
    axis.set_ticks(range(len(values))[::every], texts[::every])
    axis.set_label_text(column.removeprefix(SWEPT))
    if axis.axis_name == "x" and room_below(values):
        axis.set_tick_params(labelrotation=90)


def room_below(values: list[Any]) -> float:
    """The inches that labels need if they are too long to lie along an x axis, or else 0."""
    longest = max(map(len, _ticks(values)))
    return _LETTER * longest if len(values) * (1 + longest) > 26 else 0


def wrapped(text: str, width: int = 26) -> str:
    return textwrap.fill(text, width, break_long_words=False)


def _ticks(values: list[Any]) -> list[str]:
    """Long labels are shortened, if that leaves them all different."""
    texts = list(map(text_of, values))
    short = [text if len(text) <= 16 else f"{text[:4]}…{text[-11:]}" for text in texts]
    return short if len(set(short)) == len(texts) else texts


def _panels(found: Estimates, every_cell: bool) -> list[Panel]:
    panels = []
    for name, measure in found.defined.items():
        own, axes = found.rows_of(name), found.axes_of(name)
        varying = [axis for axis in axes if own[axis].nunique() > 1 or axis in found.keys[:1]]
        x, by, *_ = [*varying, None, None]
        others = [axis for axis in axes if axis not in (x, by)]
        cells = [found.typical_defined(name, others)]
        if every_cell:
            combinations = product(*(ordered(own[axis]) for axis in others))
            cells = [dict(zip(others, values, strict=True)) for values in combinations]
        panels += [Panel(measure, rows(own, **cell), x, by, cell) for cell in cells]
    return [panel for panel in panels if panel.rows["estimate"].notna().any()]


def _draw(ax: Axes, panel: Panel, colour_map: str, marker: str) -> dict[str, Line2D]:
    """Returns its entries for the figure's key."""
    places = ordered(panel.rows[panel.x]) if panel.x else []
    lines = _lines(panel, len(places))
    colours = mpl.colormaps[colour_map](np.linspace(0, 0.8, len(lines)))
    key, drawn = {}, []
    for index, (name, own) in enumerate(lines.items()):
        x = np.array([places.index(value) for value in own[panel.x]] if panel.x else [0])
        own, x = own.iloc[x.argsort()], np.sort(x) + 0.4 * ((index + 0.5) / len(lines) - 0.5)
        look: dict[str, Any] = {
            "color": colours[index] if panel.by else style.BLUE,
            "marker": marker,
        }
        (line,) = ax.plot(x, own["estimate"], linewidth=0.8, label=name, **look)
        if "differs" in own:
            line.set(markerfacecolor="white", markeredgewidth=0.7)
            ax.plot(x[own["differs"]], own["estimate"][own["differs"]], linestyle="none", **look)
        if "baseline" in own and own["baseline"].notna().any():
            ax.plot(x, own["baseline"], ":x", color=look["color"], linewidth=0.8)
            key["majority guess"] = Line2D([], [], linestyle=":", marker="x", color=style.GREY)
        if panel.by:
            key[name] = line
        ax.update_datalim(np.column_stack([np.tile(x, 2), np.r_[own["low"], own["high"]]]))
        drawn.append((x, own, look["color"]))

    _frame(ax, panel, places)
    bottom, top = ax.get_ylim()
    for x, own, colour in drawn:
        # Bars come last, since one that is open runs to the top of the finished axes.
        low, high = (own[end].clip(bottom, top) for end in ("low", "high"))
        ax.vlines(x, low, high, color=colour, linewidth=0.8, zorder=1)
        least, most = panel.open_at
        for is_open, end, head in (own["low"] <= least, low, "v"), (own["high"] >= most, high, "^"):
            if (is_open := is_open & np.isfinite(own["estimate"])).any():
                ax.plot(x[is_open], end[is_open], marker=head, color=colour, **_HOLLOW)
                key["an open end"] = Line2D([], [], marker=head, color=style.GREY, **_HOLLOW)
        if (endless := np.isinf(own["estimate"].to_numpy())).any():
            ax.plot(x[endless], np.full(endless.sum(), top), "^", color=colour, clip_on=False)
            key[panel.measure.infinite] = Line2D([], [], ls="", marker="^", color=style.GREY)
    return key


def _frame(ax: Axes, panel: Panel, places: list[Any]) -> None:
    """Label the axes, and fix their limits around what has been drawn."""
    ax.set(ylabel=wrapped(panel.measure.label), xticks=[], xlim=(-0.5, max(1, len(places)) - 0.5))
    ax.set_title(wrapped(style.as_text(in_words(panel.fixed))))
    if panel.x:
        name_axis(ax.xaxis, panel.x, places)
    if "differs" in panel.rows:
        style.span(ax, 0)
    elif panel.measure.possible[1] == 1:
        style.span(ax, 0, 1)
    ax.autoscale_view()
    ax.set_ylim(ax.get_ylim())
    if "differs" in panel.rows:
        style.guide(ax, 0)


def _lines(panel: Panel, places: int) -> dict[str, pd.DataFrame]:
    if not panel.by:
        return {"": panel.rows}
    values = ordered(panel.rows[panel.by])
    most = min(_MOST_LINES, max(_FEWEST_LINES, _MOST_POINTS // places))
    shown = [values[at] for at in style.spaced(np.arange(len(values)), most)]
    return {
        style.as_text(in_words({panel.by: value})): rows(panel.rows, **{panel.by: value})
        for value in shown
    }
