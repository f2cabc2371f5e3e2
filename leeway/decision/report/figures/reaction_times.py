"""Reaction times, for right and wrong choices."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report.marks import has_map, measure_map, some_gains, titled, with_key
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences

_MEDIAN = "median_reaction_time"
_TITLES = {"time, right": "right choices", "time, wrong": "wrong choices", "censored": ""}


@drawing(
    lambda results, tables: sentences(
        "Reaction times, when the readout first reaches its bound. The curves are at noise"
        f" {results['noise'].values[0]:g}. Their means leave out the censored trials, which never"
        " reach it.",
        has_map(tables, _MEDIAN) and "In the map's median over all coherences, those rank last.",
    ),
    place=61,
    table="reactions",
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = rows(some_gains(tables["reactions"], results), noise=results["noise"].values[0])
    names = [name for name in _TITLES if rows(table, quantity=name)["seeds"].any()]
    figure, axes = style.panels(len(names) + has_map(tables, _MEDIAN), 2, height=1.9)
    longest = table[table["quantity"].str.startswith("time")][["estimate", "high"]].max(axis=None)
    for ax, name in zip(axes, names, strict=False):
        is_share = name == "censored"
        style.bands(ax, rows(table, quantity=name), "coherence", "gain", ordered=True)
        label = "share censored" if is_share else titled(results["reaction_time"], "mean time")
        ax.set(xlabel="coherence", ylabel=label, title=_TITLES[name])
        style.span(ax, 0, 1 if is_share else longest)
    style.legend(figure, "gain")
    for ax in axes[len(names) :]:
        title = titled(results[_MEDIAN], "median reaction time")
        measure_map(tables, ax, _MEDIAN, title, (0, results["frame"].values[-1]))
    return with_key(figure, "mostly censored")
