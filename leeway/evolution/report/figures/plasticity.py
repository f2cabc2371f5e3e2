"""The plasticity gene over the main run, and what learning is worth."""

import xarray as xr
from matplotlib.figure import Figure

from leeway.evolution.report.marks import over_time, paired
from leeway.report import style
from leeway.report.figure import drawing
from leeway.report.prose import Tables


@drawing(
    "Plasticity. Left: its gene, whose cube is the learning rate. Middle: descendants with"
    " learning on, off, and yoked to another organism's reinforcement. Right: the mean"
    " differences. An interval that crosses 0 shows no effect.",
    place=40,
)
def draw(results: xr.Dataset, tables: Tables) -> Figure:
    figure, (gene, intake, effects) = style.panels(3)
    over_time(gene, results, tables["population"], "plasticity")
    gene.set(ylabel=style.label(results["plasticity"]), ylim=(0, None))
    modes = ["on", "off", "yoked"]
    paired(
        intake,
        tables["plasticity"],
        results["net_intake"],
        [f"plasticity {mode}" for mode in modes],
    )
    intake.set_xticks(range(3), modes)
    gains = (
        tables["effects"].set_index("effect").loc[[f"plasticity less {mode}" for mode in modes[1:]]]
    )
    style.dots(effects, gains, [0, 1], color="black")
    style.guide(effects, 0)
    effects.set_xticks([0, 1], ["over off", "over yoked"])
    effects.set(xlim=(-0.5, 1.5), ylabel="gain from plasticity\n(energy/organism/tick)")
    style.mark_empty(figure)
    return figure
