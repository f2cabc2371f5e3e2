"""The report's section on one world: captions and flags."""

from pathlib import Path

import xarray as xr

from leeway.evolution.report import answers
from leeway.evolution.report.figures import Figures
from leeway.evolution.report.tables import tabulate
from leeway.evolution.report.watch import watch_page
from leeway.report.prose import listing
from leeway.report.section import Section


def world_section(results: xr.Dataset, *, template: Path) -> Section:
    tables = tabulate(results)
    figures = Figures(results, tables)
    section = Section.about("Evolution", results, tables, _flags(results))
    section.pages = {section.title: watch_page(results, template)}
    section.figures = {
        "population": (
            figures.population,
            (
                "The main run. The population follows the seasons. A generation counts the births"
                " since a founder."
            ),
        ),
        "adaptation": (
            figures.adaptation,
            (
                "Adaptation. Mean food taken in the same fresh worlds, with a line for each seed."
                " The drift group are founders mutated as often as the descendants, without"
                " selection."
            ),
        ),
        "memory": (
            figures.memory,
            (
                "Memory. Left: the population's mean leak, between its 10th and 90th percentiles,"
                " beside what mutation alone would do. Right: descendants with their hidden values"
                " set to 0 before every tick."
            ),
        ),
        "plasticity": (
            figures.plasticity,
            (
                "Plasticity. Left: its gene, whose cube is the learning rate. Middle: descendants"
                " with learning on, off, and yoked to another organism's reinforcement. Right: the"
                " mean differences. An interval that crosses 0 shows no effect."
            ),
        ),
        "inheritance": (
            figures.inheritance,
            (
                "No inheritance. Parents live with and without learning, and then breed with the"
                " same mutation draws. Each point is a seed."
            ),
        ),
        "replay": (
            figures.replay,
            (
                "Replay. Left: how a world parts from a twin whose weights were nudged, with a line"
                " for each seed. Right: how differently two organisms answer the same senses."
            ),
        ),
    }
    section.answers = answers.about_a_world(tables)
    return section


def _flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "died out, so all tests of their descendants are undefined": results["extinct"],
        "ran out of slots and refused births, so storage limited them; raise slots_per_cell": (
            results["refused"][:, -1] > 0
        ),
    }
    return [
        f"{len(seeds)} of {results.sizes['seed']} worlds {what} (seed{'s' * (len(seeds) > 1)}"
        f" {listing(seeds)})."
        for what, holds in kinds.items()
        if len(seeds := results["seed"].values[holds.values])
    ]
