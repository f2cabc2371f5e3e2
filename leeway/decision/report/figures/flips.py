"""The exponent, and the choices that a nudge flips."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import questions
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows, sentences


def _across_trials(results: xr.Dataset, tables: Tables) -> pd.DataFrame:
    own = rows(tables["correlations"], across="trials", noise=results["noise"].values[0])
    return own.query("seeds > 0")


@drawing(
    lambda results, tables: sentences(
        f"Chaos and flips in silence, at noise {results['noise'].values[0]:g}. First: above 0,"
        " small differences grow. Second: the share of choices that a nudge flips, with a point for"
        " each seed and gain.",
        len(_across_trials(results, tables))
        and "Third: whether, at one gain, the trials with larger exponents are the ones that flip,"
        " over the seeds in which any do.",
    ),
    place=10,
    table="correlations",
    about=(questions.CHAOTIC, questions.FLIPS),
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    trials = _across_trials(results, tables)
    figure, (by_gain, against, *within) = style.panels(3 if len(trials) else 2)
    quiet = results.isel(noise=0)
    noise, exponent = quiet["noise"].item(), style.label(quiet["ftle"])
    ftle = rows(tables["cells"], quantity="ftle", noise=noise)
    style.dots(by_gain, ftle, ftle["gain"], color="black", label="measured")
    if "mean_field" in tables:
        theory = rows(tables["mean_field"], quantity="exponent")
        by_gain.plot(
            theory["gain"],
            theory["ftle"],
            marker="x" if len(theory) == 1 else "",
            color=style.RED,
            zorder=1,
            label="mean field",
        )
        by_gain.legend(
            loc="lower left",
            bbox_to_anchor=(-0.1, 1),
            ncols=2,
            columnspacing=0.5,
            handlelength=1,
        )
    by_gain.set(xlabel="gain", ylabel=exponent)

    gains = quiet["gain"].broadcast_like(quiet["ftle"]).transpose(*quiet["ftle"].dims)
    points = against.scatter(
        quiet["ftle"], quiet["flip_probability"], c=gains, s=7, linewidth=0, cmap="viridis"
    )
    figure.colorbar(points, ax=against, label="gain")
    against.set(
        xlabel=exponent,
        ylabel="share of choices flipped",
        ylim=(-0.02, max(0.52, 1.05 * quiet["flip_probability"].max().item())),
    )

    for ax in within:
        style.dots(ax, trials, trials["gain"], color="black")
        ax.set(xlabel="gain", ylabel="correlation across trials", xlim=by_gain.get_xlim())
        style.span(ax, 0, 1)
        style.guide(ax, 0)
    style.guide(by_gain, 0)
    return figure
