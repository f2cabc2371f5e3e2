"""How well the end of training can be foreseen."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables, rows
from leeway.training.report.marks import most_seeds


@drawing(
    "Shortcuts. Predicting the end from the rounds seen, by standing still, by a straight line,"
    " or by ridge regression on other seeds. Skill 1 is exact, and 0 is no better than the other"
    " seeds' mean. Below -1 the scale is logarithmic. Runs that had already ended are left out.",
    place=100,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    table, dropouts = tables["shortcuts"], results["dropout"].values
    figure, axes = style.panels(2 * len(dropouts), columns=2, height=2, sharey=True)
    for ax, (dropout, predicted) in zip(
        axes, [(d, p) for d in dropouts for p in ("weights", "outputs")], strict=True
    ):
        style.bands(
            ax,
            rows(most_seeds(table), dropout=dropout, predicted=predicted),
            "early_round",
            "predictor",
        )
        style.log_axis(ax, "x")
        ax.set(
            title=f"final {predicted}, dropout {dropout:g}", xlabel="rounds seen", ylabel="skill"
        )
    style.legend(figure, "predictor")
    for ax in axes:
        style.guide(ax, 0)
        ax.set_yscale("symlog", linthresh=1, linscale=2)
        ax.set_yticks(
            [-100, -10, -1, -0.5, 0, 0.5, 1], ["-100", "-10", "-1", "-0.5", "0", "0.5", "1"]
        )
        ax.set_ylim(-100, 1.15)
    return figure
