"""The study's figures, from Python."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from leeway.decision.report import figures as decision_figures
from leeway.decision.report.section import network_section
from leeway.errors import LeewayError
from leeway.evolution.report import figures as evolution_figures
from leeway.evolution.report.section import world_section
from leeway.report.overall.section import overall_section
from leeway.report.plan import figures_in
from leeway.report.section import Section
from leeway.report.style import fitted, paper_style
from leeway.store.formats import require_current
from leeway.sweeps import figures as sweep_figures
from leeway.sweeps.sections import summary_section
from leeway.sweeps.stacking import swept_keys
from leeway.tables import experiment_of, measuring_of, scoring_by
from leeway.training.report import figures as training_figures
from leeway.training.report.section import target_section
from leeway.validation import read_study


def plot(
    results: xr.Dataset, name: str, *, weights: Mapping[str, float] | None = None, **look: Any
) -> Figure:
    """One of a dataset's figures, named as in `figures/`. `overall` is its double pass's verdict.

    Keywords are `font_size` and `width`, and the `weights` of a network's score.
    """
    settings = read_study({"figures": look}).figures
    section = _section_of(results, weights)
    figures = dict(section.figures)
    if section.passes:
        figures["overall"] = overall_section([vars(section)]).figures["leeway"]
    if name not in figures:
        raise LeewayError(f"This dataset has no figure {name!r}. It has {', '.join(figures)}.")
    with paper_style(settings.font_size):
        figure = fitted(figures[name].draw(), settings)
        figure.draw_without_rendering()  # ticks are made late, and must be made in this style
    return figure


def _section_of(results: xr.Dataset, weights: Mapping[str, float] | None) -> Section:
    experiment = experiment_of(results)
    require_current(results)
    if swept_keys(results):
        return summary_section(results, figures_in(sweep_figures), measuring_of(results, weights))
    if experiment == "training":
        return target_section(results, figures_in(training_figures))
    if experiment == "decision":
        return network_section(results, figures_in(decision_figures), scoring_by(weights))
    return world_section(results, figures_in(evolution_figures), template=None)
