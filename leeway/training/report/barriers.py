"""The section on the barrier between seeds along a sweep, such as one of a model's width."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import Captioned
from leeway.report.prose import rows
from leeway.report.section import Section
from leeway.store.datasets import settings_of
from leeway.sweeps.labels import SWEPT, text_of
from leeway.sweeps.stacking import points_in, swept_keys
from leeway.training.report.paths import barriers


def barriers_section(results: xr.Dataset) -> Section:
    (key,) = swept_keys(results)
    table = pd.concat(
        barriers(own).assign(**{SWEPT + key: point[key]}) for point, own in points_in(results)
    )
    section = Section("Training", f"{settings_of(results)['name']}, barriers", {"barriers": table})
    if len(table):
        caption = (
            f"Barrier against {key}. The median over pairs of trained seeds of the most that the"
            " held-out score rises on the straight path between them."
        )
        section.figures["barriers"] = Captioned(partial(_draw, table, key), caption, "barriers")
    return section


def _draw(table: pd.DataFrame, key: str) -> Figure:
    name = "error" if "error" in set(table["quantity"]) else "loss"
    values, dropouts = list(table[SWEPT + key].unique()), table["dropout"].unique()
    figure, axes = style.panels(len(dropouts), sharey=True)
    for ax, dropout in zip(axes, dropouts, strict=True):
        shown = rows(table, dropout=dropout, quantity=name)
        for alignment, own in shown.groupby("alignment", sort=False):
            x = np.array([values.index(value) for value in own[SWEPT + key]])
            style.dots(ax, own, x, linestyle="-", label=alignment)
        ax.set_xticks(range(len(values)), [style.as_text(text_of(value)) for value in values])
        ax.set(title=f"dropout {dropout:g}", xlabel=key, ylabel=f"barrier in held-out {name}")
    style.span(axes[0], 0)
    style.legend(figure, "units")
    return figure
