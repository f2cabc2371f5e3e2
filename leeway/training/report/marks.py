"""What several of training's figures share."""

from itertools import cycle
from typing import Any, get_args

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from leeway.report import style
from leeway.report.prose import sentences
from leeway.store.datasets import settings_of
from leeway.training.settings import Loss

MOST_CURVES = 64
MAIN_TWINS = ["init", "order", "masks", "nudge"]
PROGRESS = "share of training"


def has_a_natural_axis(results: xr.Dataset) -> bool:
    form = results.attrs["form"]
    return form == "series" or (form == "values" and results.sizes["input"] == 1)


def any_run_ended(results: xr.Dataset) -> bool:
    return not results["blew_up"].all()


def note_on_curves(results: xr.Dataset) -> str:
    """What a caption says of `seed_curves`, as far as it applies."""
    return sentences(
        results.sizes["seed"] > MOST_CURVES and f"Only the first {MOST_CURVES} seeds have a curve.",
        results["stuck"].isel(seed=slice(MOST_CURVES)).any()
        and "A stuck run ends above twice the median loss.",
    )


def note_on_zero_ends(table: pd.DataFrame) -> str:
    """What a caption says of intervals on a log scale, if it applies."""
    reaches_zero = (table["estimate"] > 0) & (table["low"] == 0)
    return "An interval that reaches 0 runs off the axis." if reaches_zero.any() else ""


def seed_curves(
    ax: Axes, results: xr.Dataset, x: xr.DataArray, curves: xr.DataArray, **line: Any
) -> None:
    """A thin line for each seed, with the stuck ones set apart."""
    stuck, blew_up = results["stuck"].values, results["blew_up"].values
    kinds = {"fits": ~stuck & ~blew_up, "stuck": stuck, "blew up": blew_up}
    for (name, which), colour in zip(
        kinds.items(), [style.BLUE, style.RED, style.GREY], strict=True
    ):
        own = curves.values[which]
        if len(own):
            ax.plot(x, own.T, color=colour, linewidth=0.6, alpha=0.5, **line)[0].set_label(name)


def loss_name(results: xr.Dataset) -> str:
    loss = settings_of(results).get("loss")
    if loss not in (None, *get_args(Loss)):
        return style.as_text(f"loss, by {loss}")
    has_classes = results.attrs["form"] in ("classes", "sequences")
    return "cross-entropy (nat)" if has_classes else "mean squared error"


def by_loss(results: xr.Dataset) -> np.ndarray:
    return np.argsort(results["loss"].values[:, -1])


def twin_colours(table: pd.DataFrame) -> dict[str, str]:
    """The twins that a log scale can show, which leaves out `none`. Each keeps its colour."""
    fixed = dict(zip(MAIN_TWINS, style.COLOURS, strict=False))
    spare = cycle(style.COLOURS[len(fixed) :])
    return {
        twin: fixed.get(twin) or next(spare) for twin in table["twin"].unique() if twin != "none"
    }


def most_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Late rounds hold only the longest runs, which are not typical."""
    return table[2 * table["seeds"] >= table["seeds"].max()]
