"""The spread that dropout masks give one network, beside the spread between seeds."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.marks import by_loss, has_a_natural_axis
from leeway.training.report.questions import MASKS

_SPREADS = {"variance_within": "within a\nnetwork", "variance_between": "between\nseeds"}


@drawing(
    "Monte Carlo dropout. Left: the band that dropout masks give the seed of median loss."
    " Right: mean variance over masks, and between the seeds' means, in the units of the loss.",
    when=lambda results, tables: "dropout_band" in results and tables["monte_carlo"]["seeds"].any(),
    place=90,
    table="monte_carlo",
    about=MASKS,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table = tables["monte_carlo"].query("seeds > 0")
    rates = table["dropout"].unique()
    figure, axes = style.panels(2 * len(rates), columns=2, width_ratios=[2.2, 1])
    for left, right, dropout in zip(axes[::2], axes[1::2], rates, strict=True):
        own = results.sel(dropout=dropout).isel(shown_output=0)
        own = own.isel(seed=by_loss(own)[(own.sizes["seed"] - 1) // 2])
        x, name = own["x"].values, style.label(own["x"])
        if not has_a_natural_axis(results):
            own = own.isel(
                example=np.lexsort([own["dropout_band"].sel(edge="mean"), own["fit_target"]])
            )
            x, name = np.arange(len(x)) + 1, "held-out rows, in order of their target"
        low, mean, high = own["dropout_band"].values
        left.fill_between(x, low, high, alpha=0.3, linewidth=0, label="90% band")
        left.plot(x, mean, linewidth=0.8, label="mean")
        left.plot(x, own["fit_target"], color="black", linewidth=1, label="target")
        left.set(
            title=f"dropout {dropout:g}, seed {own['seed'].item()}",
            xlabel=name,
            ylabel=style.as_text(own["shown_output"].item()),
        )
        spreads = rows(table[table["quantity"].isin(_SPREADS)], dropout=dropout)
        style.dots(right, spreads, range(len(spreads)))
        right.set_xticks(range(len(spreads)), spreads["quantity"].map(_SPREADS))
        right.set(ylabel="variance of the output", xlim=(-0.5, len(spreads) - 0.5))
        style.span(right, 0)
    style.legend(figure)
    return figure
