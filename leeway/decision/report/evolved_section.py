"""The report's section that sets evolved controllers beside their founders."""

from functools import partial

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import estimate, rows
from leeway.report.section import Captioned, Section
from leeway.stats.intervals import mean_over_seeds, median_over_seeds
from leeway.store.datasets import settings_of

_MEASURES = ["ftle", "horizon"]


def evolved_section(founders: xr.Dataset, descendants: xr.Dataset) -> Section:
    title = f"{settings_of(descendants)['name']} and {settings_of(founders)['name']}"
    before, after = xr.align(
        *(each[_MEASURES].to_dataarray("quantity") for each in (founders, descendants))
    )
    if not before.size:
        flag = "These networks share no seed, gain or noise, so they cannot be compared."
        return Section("Decision", title, flags=[flag])
    before, after = (each.sortby("noise").isel(noise=0) for each in (before, after))
    table = pd.concat(
        [
            median_over_seeds(before).assign(group="founders"),
            median_over_seeds(after).assign(group="descendants"),
            mean_over_seeds(after - before).assign(group="mean change"),
        ]
    )
    gain = min(table["gain"], key=lambda gain: abs(gain - 1))
    lines = [
        f"At gain {gain:g} and noise {before['noise'].item():g}, from founders to descendants:"
    ]
    for name, quantity in zip(["Exponent", "Horizon"], _MEASURES, strict=True):
        first, last, change = (
            estimate(each) for _, each in rows(table, gain=gain, quantity=quantity).iterrows()
        )
        lines.append(f"{name}: from {first} to {last}, a mean change of {change}")
    caption = (
        "Founders beside descendants, at the lowest noise. Gain 1 is the controller as it evolved."
    )
    return Section(
        "Decision",
        title,
        {"evolution": table},
        {"evolution": Captioned(partial(_figure, descendants, table), caption)},
        {"Does evolution change the exponent and the horizon?": lines},
    )


def _figure(results: xr.Dataset, table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(2)
    for ax, name in zip(axes, _MEASURES, strict=True):
        style.bands(
            ax, rows(table[table["group"] != "mean change"], quantity=name), "gain", "group"
        )
        ax.set(xlabel="gain", ylabel=style.label(results[name]))
    style.legend(figure)
    style.guide(axes[0], 0)
    return figure
