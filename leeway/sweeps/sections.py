"""The report's sections on a sweep and on a contrast."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from leeway.jobs.code import Code
from leeway.report.flags import origin_flags
from leeway.report.section import Section
from leeway.store.datasets import settings_of
from leeway.store.origins import notes
from leeway.sweeps import answers
from leeway.sweeps.contrast import Contrast
from leeway.sweeps.flags import left_out_flags
from leeway.sweeps.labels import in_words
from leeway.sweeps.measures import Measuring
from leeway.sweeps.stacking import named_points, points_in
from leeway.sweeps.summary import Summary


def sweep_section(
    results: xr.Dataset, figures: Sequence[Code], main_measures: Code, **options: Any
) -> Section:
    return summary_section(results, figures, partial(main_measures.load(), **options))


def summary_section(results: xr.Dataset, figures: Sequence[Code], measuring: Measuring) -> Section:
    points = points_in(results)
    found = Summary.of(points, measuring)
    section = Section.about(found.experiment, results, {"sweep": found.table}, found.flags)
    own_notes = [
        f"With {in_words(point)}: {note}"
        for point, own in points
        for note in notes(own)
        if note not in section.flags
    ]
    section.flags = [*section.flags, *own_notes]
    section.add_figures(figures, found)
    _answer(section, f"What changes with {found.swept}?", answers.about_a_sweep(found))
    return section


def contrast_section(
    results: xr.Dataset,
    other: xr.Dataset,
    figures: Sequence[Code],
    main_measures: Code,
    **options: Any,
) -> Section:
    found = Contrast.of(results, other, partial(main_measures.load(), **options))
    name, other_name = (settings_of(each)["name"] for each in (results, other))
    tables = {"contrast": found.table}
    left_out = left_out_flags(found, np.intersect1d(results["seed"], other["seed"]))
    flags = [*found.flags, *left_out, *origin_flags(named_points([results, other]))]
    section = Section(found.experiment, f"{name} less {other_name}", tables, flags=flags)
    section.add_figures(figures, found)
    _answer(section, f"Does {name} differ from {other_name}?", answers.about_a_contrast(found))
    return section


def _answer(section: Section, question: str, lines: list[str]) -> None:
    """The section's one question, which all its figures are about."""
    section.answers = {question: lines}
    section.figures = {
        name: replace(figure, about=(question,)) for name, figure in section.figures.items()
    }
