"""Figures of chaos, control and evidence as curves."""

from dataclasses import dataclass

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from leeway.report import style
from leeway.report.prose import rows
from leeway.stats.intervals import median_over_seeds
from leeway.store.datasets import settings_of


@dataclass(frozen=True)
class Curves:
    results: xr.Dataset
    tables: dict[str, pd.DataFrame]

    def flips(self) -> Figure:
        figure, (by_gain, against, within) = style.panels(3)
        quiet = self.results.isel(noise=0)
        noise, exponent = quiet["noise"].item(), style.label(quiet["ftle"])
        ftle = rows(self.tables["cells"], quantity="ftle", noise=noise)
        style.dots(by_gain, ftle, ftle["gain"], color="black", label="measured")
        if "mean_field" in self.tables:
            theory = rows(self.tables["mean_field"], quantity="exponent")
            by_gain.plot(
                theory["gain"],
                theory["ftle"],
                marker="x" * (len(theory) == 1),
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
            title=f"noise {noise:g}",
            ylim=(-0.02, max(0.52, 1.05 * quiet["flip_probability"].max().item())),
        )

        trials = rows(self.tables["correlations"], across="trials", noise=noise)
        style.dots(within, trials, trials["gain"], color="black")
        within.set(xlabel="gain", ylabel="correlation across trials", xlim=by_gain.get_xlim())
        style.mark_empty(figure)
        style.guide(by_gain, 0)
        style.guide(within, 0)
        return figure

    def flip_curves(self) -> Figure:
        figure, axes = style.panels(2, sharey=True)
        for ax, x in zip(axes, ["flip_time", "nudge"], strict=True):
            style.bands(
                ax, self._some_gains("flip_curves").dropna(subset=x), x, "gain", ordered=True
            )
            ax.set_xlabel(style.label(self.results[x]))
        style.log_axis(axes[1], "x")
        axes[0].set(
            ylabel="share of choices flipped", ylim=(-0.02, max(0.52, axes[0].get_ylim()[1]))
        )
        style.legend(figure, "gain")
        return figure

    def spectrum(self) -> Figure:
        figure, (spectra, *others) = style.panels(3)
        style.bands(
            spectra,
            rows(self._some_gains("spectrum"), quantity="exponent"),
            "rank",
            "gain",
            ordered=True,
        )
        spectra.set(xlabel="rank", ylabel=style.label(self.results["spectrum"]))
        for ax, name in zip(others, ["dimension", "entropy_rate"], strict=True):
            own = rows(self.tables["spectrum"], quantity=name)
            style.dots(ax, own, own["gain"], color="black", linestyle="-")
            ax.set(xlabel="gain", ylabel=style.label(self.results[name]))
        style.legend(figure, "gain")
        style.guide(spectra, 0)
        return figure

    def control(self) -> Figure:
        noises = style.spaced(self.results["noise"].values, 3)
        figure, axes = style.panels(
            2 * len(noises), len(noises), height=1.9, sharex=True, sharey="row"
        )
        for ax, (name, noise) in zip(
            axes, [(q, n) for q in ("control", "influence") for n in noises], strict=True
        ):
            style.bands(
                ax,
                rows(self._some_gains("control"), quantity=name, noise=noise),
                "lag",
                "gain",
                ordered=True,
            )
            ax.set(title=f"noise {noise:g}", xlabel=style.label(self.results["lag"]), ylabel=name)
            if name == "control":
                style.guide(ax, settings_of(self.results)["control_threshold"])
            ax.label_outer()
        style.legend(figure, "gain")
        return figure

    def psychometric(self) -> Figure:
        noises = style.spaced(self.results["noise"].values, 3)
        figure, axes = style.panels(len(noises), sharey=True)
        for ax, noise in zip(axes, noises, strict=True):
            own = rows(self._some_gains("psychometric"), noise=noise)
            style.bands(ax, own, "signed_coherence", "gain", ordered=True)
            ideal = own.drop_duplicates("signed_coherence")
            ax.plot(
                ideal["signed_coherence"],
                ideal["ideal"],
                "--",
                color="black",
                linewidth=0.8,
                label="ideal",
            )
            ax.set(title=f"noise {noise:g}", xlabel="signed coherence")
        axes[0].set_ylabel("share of choices of +")
        style.legend(figure, "gain")
        return figure

    def learning(self) -> Figure:
        figure, (ax,) = style.panels(1)
        style.band(ax, median_over_seeds(self.results["learning_loss"]), "update")
        ax.set(xlabel="update", ylabel=style.label(self.results["learning_loss"]))
        return figure

    def _some_gains(self, name: str) -> pd.DataFrame:
        table = self.tables[name]
        return table[table["gain"].isin(style.spaced(self.results["gain"].values, 6))]
