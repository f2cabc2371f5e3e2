"""Figures of one world."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import rows


@dataclass(frozen=True)
class Figures:
    results: xr.Dataset
    tables: dict[str, pd.DataFrame]

    def population(self) -> Figure:
        figure, axes = style.panels(2)
        for ax, name in zip(axes, ["population", "generation"], strict=True):
            self._over_time(ax, "population", name)
            ax.set(ylabel=style.label(self.results[name]), ylim=(0, None))
        style.mark_empty(figure)
        return figure

    def adaptation(self) -> Figure:
        figure, (ax,) = style.panels(1)
        self._paired(ax, "adaptation", self.results["intake"], ["founders", "drift", "descendants"])
        ax.set_ylim(0, None)
        style.mark_empty(figure)
        return figure

    def memory(self) -> Figure:
        figure, (left, right) = style.panels(2, width_ratios=[2, 1])
        for prefix, colour, name in (
            ("", style.BLUE, "evolving"),
            ("drift_", style.RED, "mutation alone"),
        ):
            self._over_time(left, "memory", f"{prefix}leak", color=colour, label=name)
            for edge in "low", "high":
                own = rows(self.tables["memory"], quantity=f"{prefix}leak_{edge}")
                left.plot(own["tick"], own["estimate"], ":", color=colour, linewidth=0.8)
        left.set(ylabel="leak", ylim=(0, 1))
        left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        self._paired(
            right, "plasticity", self.results["net_intake"], ["as evolved", "memory wiped"]
        )
        style.mark_empty(figure)
        return figure

    def plasticity(self) -> Figure:
        figure, (gene, intake, effects) = style.panels(3)
        self._over_time(gene, "population", "plasticity")
        gene.set(ylabel=style.label(self.results["plasticity"]), ylim=(0, None))
        modes = ["on", "off", "yoked"]
        self._paired(
            intake,
            "plasticity",
            self.results["net_intake"],
            [f"plasticity {mode}" for mode in modes],
        )
        intake.set_xticks(range(3), modes)
        gains = (
            self.tables["effects"]
            .set_index("effect")
            .loc[[f"plasticity less {mode}" for mode in modes[1:]]]
        )
        style.dots(effects, gains, [0, 1], color="black")
        style.guide(effects, 0)
        effects.set_xticks([0, 1], ["over off", "over yoked"])
        effects.set(xlim=(-0.5, 1.5), ylabel="gain from plasticity\n(energy/organism/tick)")
        style.mark_empty(figure)
        return figure

    def inheritance(self) -> Figure:
        figure, (ax,) = style.panels(1)
        table = self.tables["inheritance"]
        ax.plot(table["parent_learning"], table["inherited_learning"], "o")
        reach = np.nanmax([*table["parent_learning"], 1e-6]) * 1.05
        ax.plot(
            [0, reach],
            [0, reach],
            "--",
            color=style.GREY,
            linewidth=0.8,
            label="if it were inherited",
        )
        ax.set(xlabel="largest change learned by a parent", ylabel="largest change in a child")
        ax.legend()
        style.mark_empty(figure)
        return figure

    def replay(self) -> Figure:
        figure, (left, right) = style.panels(2)
        parted = self.results["parted"]
        left.plot(
            parted["replay_tick"], parted.values[:64].T, color=style.GREY, linewidth=0.4, alpha=0.4
        )
        style.band(left, self.tables["replay"], "replay_tick")
        left.set(xlabel=style.label(parted["replay_tick"]), ylabel="share of cells that differ")
        for shift, marker, (name, own) in zip(
            (-0.1, 0.1), "os", self.tables["lineages"].groupby("organisms"), strict=True
        ):
            style.dots(right, own, np.arange(len(own)) + shift, marker=marker, label=name)
        right.set_xticks(range(self.results.sizes["group"]), self.results["group"].values)
        right.set(ylabel="gap between outputs", xlim=(-0.4, 2.4), ylim=(0, None))
        right.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        style.mark_empty(figure)
        return figure

    def _over_time(self, ax: Axes, table: str, quantity: str, **line: object) -> None:
        style.band(ax, rows(self.tables[table], quantity=quantity), "tick", linewidth=0.9, **line)
        ax.set_xlabel(style.label(self.results["tick"]))
        ax.locator_params("x", nbins=3)

    def _paired(self, ax: Axes, table: str, values: xr.DataArray, names: list[str]) -> None:
        """Each seed as a thin line, under the means."""
        dim = values.dims[-1]
        ax.plot(values.sel({dim: names}).values[:64].T, color=style.GREY, linewidth=0.4, alpha=0.4)
        style.dots(
            ax, self.tables[table].set_index(dim).loc[names], range(len(names)), markersize=4
        )
        ax.set_xticks(range(len(names)), [name.replace(" ", "\n") for name in names])
        ax.set(ylabel=style.label(values).replace(" (", "\n("), xlim=(-0.4, len(names) - 0.6))
